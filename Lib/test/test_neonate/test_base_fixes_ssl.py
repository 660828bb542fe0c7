"""Tests of the patches in fixes/ for ssl. Each handshake runs in memory."""

import asyncio
import contextlib
import socket
import unittest
import weakref
from pathlib import Path

from test.support import import_helper, os_helper

ssl = import_helper.import_module("ssl")

X509_V_ERR_CERT_REVOKED = 23
X509_V_FLAG_NO_CHECK_TIME = 0x200000

# Made for these tests with `openssl x509 -new`. ROOT signs INTERMEDIATE, which signs SERVER.
ROOT = """\
-----BEGIN CERTIFICATE-----
MIIBLDCB0qADAgECAgEBMAoGCCqGSM49BAMCMBQxEjAQBgNVBAMMCVRlc3Qgcm9v
dDAgFw0yNzAxMDgxNTQxNTNaGA8yMTI2MTIxNTE1NDE1M1owFDESMBAGA1UEAwwJ
VGVzdCByb290MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEsJLELgdpS3yd0IZW
qy2gnuP8+ddStEzLievt6JU/bdpCTOioRx0hqAdVQ10EiZiNLqPc6YejE1Qg6zek
tYXOaqMTMBEwDwYDVR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNJADBGAiEAjUST
VACkih8sF8j8ij49+abKsfXkMVN7YqDBczAzd3QCIQCRQ9XkkabL8CPpIAWhcViT
6FfnGRvNbqfsbeCt9jy5FA==
-----END CERTIFICATE-----
"""
INTERMEDIATE = """\
-----BEGIN CERTIFICATE-----
MIIBKTCB0KADAgECAgEBMAoGCCqGSM49BAMCMBQxEjAQBgNVBAMMCVRlc3Qgcm9v
dDAgFw0yNzAxMDgxNTQxNTNaGA8yMTI2MTIxNTE1NDE1M1owEjEQMA4GA1UEAwwH
VGVzdCBDQTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABJr3sLisySZmDU8J04Fm
xYcOvoiPEX3FaGZseKcUHQwEWcjENTyordIkau3SpzlC4PXSBN1PC2q+hbpDfFW+
bDajEzARMA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSAAwRQIhAM9yb378
qye/IrGoHsBO9O6SaGDMHOiZ4po2hbUKAs+nAiAkGzoOLeetBM/iOPWsCPdRPu66
L7dfRG3iZfJ2L8huyg==
-----END CERTIFICATE-----
"""
SERVER = """\
-----BEGIN CERTIFICATE-----
MIIBLTCB1aADAgECAgEBMAoGCCqGSM49BAMCMBIxEDAOBgNVBAMMB1Rlc3QgQ0Ew
IBcNMjcwMTA4MTU0MTU0WhgPMjEyNjEyMTUxNTQxNTRaMBQxEjAQBgNVBAMMCWxv
Y2FsaG9zdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABP9BFFbJ9m81Q0deZprv
eFutDnW5BLT/HzV58hKCb1bdNg6CRrnNPI8LfoqPESp+iJvsmRogdIxnuSB9TNi5
FOWjGDAWMBQGA1UdEQQNMAuCCWxvY2FsaG9zdDAKBggqhkjOPQQDAgNHADBEAiBJ
ZeGwv+pVPiq+pEgB5ffMssnIQbEwazYs9YKnGS5jMwIgCJExV8nd1X9NwVb4aMI4
tyXKhXBaRJy3Aj9AOW5TpMY=
-----END CERTIFICATE-----
-----BEGIN PRIVATE KEY-----
MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgzYcq6l6p856KF9Rf
hqVZt//DNGoVLRxIuaULrZ9RFWehRANCAAT/QRRWyfZvNUNHXmaa73hbrQ51uQS0
/x81efISgm9W3TYOgka5zTyPC36KjxEqfoib7JkaIHSMZ7kgfUzYuRTl
-----END PRIVATE KEY-----
"""
# INTERMEDIATE with the public key of "EM DV TLS CA - G3B". That key did not sign SERVER, but
# OpenSSL verifies a chain from the root down, so it reports the key before the signature.
COMPROMISED_INTERMEDIATE = """\
-----BEGIN CERTIFICATE-----
MIIBRjCB7aADAgECAgEBMAoGCCqGSM49BAMCMBQxEjAQBgNVBAMMCVRlc3Qgcm9v
dDAgFw0yNzAxMDgxNTQxNTRaGA8yMTI2MTIxNTE1NDE1NFowEjEQMA4GA1UEAwwH
VGVzdCBDQTB2MBAGByqGSM49AgEGBSuBBAAiA2IABOee2cBKl3PEc15RER2oWsK9
XmSrN0uA4Sy8IDjsHk8OO4EvyYWeHmevsE4vi8l/dIW6ZaqRHuik5Fti1cwD1Wvm
eLPDjLTck3yiRg4jhFPIkpNdKdRPkeFWBrY8ztq0aKMTMBEwDwYDVR0TAQH/BAUw
AwEB/zAKBggqhkjOPQQDAgNIADBFAiADsTFGLVG6u0QijTjA6/6WGKJ+vD4B+98J
lGrO7JR4cAIhAIhka1fgA/546XP9sKff+lfT9+kp1cpsyDaIhVaKsTmL
-----END CERTIFICATE-----
"""


def make_client_context(trust_anchor=ROOT):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=trust_anchor)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME
    return context


def load_chain(context, intermediate):
    with os_helper.temp_dir() as directory:
        chain_file = Path(directory, "chain.pem")
        chain_file.write_text(SERVER + intermediate)
        context.load_cert_chain(chain_file)


def make_server_context(intermediate=INTERMEDIATE):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    load_chain(context, intermediate)
    return context


def wrap_endpoints(client_context, server_context):
    to_client, to_server = ssl.MemoryBIO(), ssl.MemoryBIO()
    return (
        client_context.wrap_bio(to_client, to_server, server_hostname="localhost"),
        server_context.wrap_bio(to_server, to_client, server_side=True),
    )


def run_handshake(client, server):
    for endpoint in (client, server) * 2:
        with contextlib.suppress(ssl.SSLWantReadError):
            endpoint.do_handshake()
    client.do_handshake()
    server.do_handshake()


class ArgumentTests(unittest.TestCase):
    def test_gh156793_wrap_bio_requires_server_hostname(self):
        context = make_client_context()
        with self.assertRaisesRegex(ValueError, "check_hostname requires server_hostname"):
            context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO())
        context.check_hostname = False
        self.assertIsNone(context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO()).server_hostname)

    def test_gh156793_wrap_bio_rejects_client_arguments_on_the_server_side(self):
        context = make_server_context()
        for parameter in "server_hostname", "session":
            with self.assertRaisesRegex(ValueError, f"{parameter} can only be .* client mode"):
                context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), True, **{parameter: "value"})

    def test_gh156793_asyncio_requires_server_hostname(self):
        async def check_connection(client_socket):
            loop = asyncio.get_running_loop()
            context = make_client_context()
            with self.assertRaisesRegex(ValueError, "check_hostname requires server_hostname"):
                await loop.create_connection(
                    asyncio.Protocol, sock=client_socket, ssl=context, server_hostname=""
                )
            transport, protocol = await loop.create_connection(asyncio.Protocol, sock=client_socket)
            with contextlib.closing(transport):
                with self.assertRaisesRegex(ValueError, "check_hostname requires server_hostname"):
                    await loop.start_tls(transport, protocol, context)

        client_socket, server_socket = socket.socketpair()
        server_socket.close()
        with client_socket:
            asyncio.run(check_connection(client_socket), loop_factory=asyncio.SelectorEventLoop)


class ServerNameCallbackTests(unittest.TestCase):
    def test_gh156293_second_client_hello_does_not_use_the_replaced_context(self):
        def switch_context(connection, server_name, context):
            server_names.append(server_name)
            connection.context = second_context

        def record_message(connection, direction, version, content_type, message_type, data):
            message_types.append(message_type)

        for is_first_context_freed in False, True:
            with self.subTest(is_first_context_freed=is_first_context_freed):
                server_names, message_types = [], []
                first_context, second_context = make_server_context(), make_server_context()
                first_context.sni_callback = switch_context
                # The client has no key share for this curve, so it sends a second ClientHello.
                first_context.set_ecdh_curve("secp521r1")
                client_context = make_client_context()
                client_context._msg_callback = record_message
                client, server = wrap_endpoints(client_context, first_context)
                first_context_ref = weakref.ref(first_context)
                if is_first_context_freed:
                    del first_context
                run_handshake(client, server)
                self.assertEqual(message_types.count(ssl._TLSMessageType.CLIENT_HELLO), 2)
                self.assertEqual(server_names, ["localhost"])
                self.assertEqual(first_context_ref() is None, is_first_context_freed)


class CompromisedKeyTests(unittest.TestCase):
    def assert_revoked(self, client_context, server_context):
        with self.assertRaises(ssl.SSLCertVerificationError) as caught:
            run_handshake(*wrap_endpoints(client_context, server_context))
        self.assertEqual(caught.exception.verify_code, X509_V_ERR_CERT_REVOKED)

    def test_gh160040_compromised_intermediate_is_rejected(self):
        self.assert_revoked(make_client_context(), make_server_context(COMPROMISED_INTERMEDIATE))

    def test_gh160040_compromised_trust_anchor_is_rejected(self):
        self.assert_revoked(make_client_context(COMPROMISED_INTERMEDIATE), make_server_context(""))

    def test_gh160040_compromised_client_chain_is_rejected(self):
        client_context, server_context = make_client_context(), make_server_context()
        load_chain(client_context, COMPROMISED_INTERMEDIATE)
        server_context.load_verify_locations(cadata=ROOT)
        server_context.verify_flags |= X509_V_FLAG_NO_CHECK_TIME
        server_context.verify_mode = ssl.CERT_REQUIRED
        self.assert_revoked(client_context, server_context)

    def test_other_chain_is_accepted(self):
        client, server = wrap_endpoints(make_client_context(), make_server_context())
        run_handshake(client, server)
        self.assertEqual(len(client.get_verified_chain()), 3)

    def test_cert_none_accepts_a_compromised_chain(self):
        context = make_client_context()
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        client, server = wrap_endpoints(context, make_server_context(COMPROMISED_INTERMEDIATE))
        run_handshake(client, server)
        self.assertEqual(client.version(), "TLSv1.3")
