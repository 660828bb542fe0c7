"""Tests of the patches in fixes/ for urllib.request and http.cookiejar."""

import email
import http.cookiejar
import unittest
import urllib.request
import urllib.response
from io import BytesIO

CREDENTIALS = ("user", "password")


class PasswordManagerTests(unittest.TestCase):
    def test_gh155694_password_is_scoped_to_the_scheme(self):
        for manager_class in (
            urllib.request.HTTPPasswordMgr,
            urllib.request.HTTPPasswordMgrWithDefaultRealm,
            urllib.request.HTTPPasswordMgrWithPriorAuth,
        ):
            manager = manager_class()
            manager.add_password("realm", "https://localhost/", *CREDENTIALS)
            for uri, expected in (
                ("https://localhost/path", CREDENTIALS),
                ("HTTPS://localhost:443/", CREDENTIALS),
                ("localhost:443", CREDENTIALS),
                ("http://localhost/", (None, None)),
                ("http://localhost:443/", (None, None)),
            ):
                with self.subTest(manager_class.__name__, uri=uri):
                    self.assertEqual(manager.find_user_password("realm", uri), expected)

    def test_gh155694_prior_authentication_is_scoped_to_the_scheme(self):
        manager = urllib.request.HTTPPasswordMgrWithPriorAuth()
        manager.add_password(None, "https://localhost/", *CREDENTIALS, is_authenticated=True)
        self.assertTrue(manager.is_authenticated("https://localhost/path"))
        self.assertFalse(manager.is_authenticated("http://localhost/path"))

    def test_authority_matches_every_scheme(self):
        manager = urllib.request.HTTPPasswordMgr()
        manager.add_password("realm", "localhost:8000", *CREDENTIALS)
        for uri in "http://localhost:8000/", "https://localhost:8000/":
            self.assertEqual(manager.find_user_password("realm", uri), CREDENTIALS)


def make_response(cookie_attributes):
    headers = email.message_from_string(f"Set-Cookie: name=value; {cookie_attributes}\n")
    return urllib.response.addinfourl(BytesIO(), headers, "")


class CookiePolicyTests(unittest.TestCase):
    def test_gh160300_negative_version_is_not_accepted(self):
        for version, domain, expected_count in (
            (-1, ".second.invalid", 0),
            (-1, ".first.invalid", 0),
            (0, ".first.invalid", 1),
        ):
            with self.subTest(version=version, domain=domain):
                jar = http.cookiejar.CookieJar()
                with make_response(f"Version={version}; Domain={domain}") as response:
                    jar.extract_cookies(response, urllib.request.Request("http://first.invalid/"))
                self.assertEqual(len(jar), expected_count)

    def test_gh160300_negative_version_is_not_returned(self):
        for version, expected_header in (-1, None), (0, "name=value"):
            with self.subTest(version=version):
                jar = http.cookiejar.CookieJar()
                request = urllib.request.Request("http://first.invalid/")
                with make_response(f"Version={version}") as response:
                    [cookie] = jar.make_cookies(response, request)
                jar.set_cookie(cookie)
                jar.add_cookie_header(request)
                self.assertEqual(request.get_header("Cookie"), expected_header)
