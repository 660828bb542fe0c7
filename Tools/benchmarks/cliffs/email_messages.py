"""Generate and parse MIME messages with policy.default, which creates a class for each header."""

import zlib
from email import message_from_bytes, policy
from email.message import EmailMessage

MESSAGE_COUNT = 40


def generate_message(number: int) -> bytes:
    message = EmailMessage(policy.default)
    message["From"] = f"Sender {number} <sender{number}@mail.test>"
    message["To"] = ", ".join(f"user{index}@host{number}.test" for index in range(1 + number % 4))
    message["Subject"] = f"Résumé of order {number * 7919}" + " and its items" * (number % 7)
    message["Date"] = f"Mon, {1 + number % 4 * 7} Jan 2024 10:{number % 60:02}:00 +0100"
    message["Message-ID"] = f"<{number}@mail.test>"
    message.set_content(f"Order {number} has been shipped.\n" * (5 + number % 20))
    if number % 2:
        message.add_attachment(
            bytes(range(256)) * 4, "application", "octet-stream", filename=f"invoice{number}.bin"
        )
        message.set_boundary(f"boundary{number}")
    return message.as_bytes()


def summarize_message(data: bytes) -> list[object]:
    message = message_from_bytes(data, policy=policy.default)
    return [
        str(message["Subject"]),
        message["Date"].datetime.isoformat(),
        [address.addr_spec for name in ("From", "To") for address in message[name].addresses],
        message.get_body().get_content(),
        [(part.get_filename(), len(part.get_content())) for part in message.iter_attachments()],
    ]


def run() -> int:
    summaries = [summarize_message(generate_message(number)) for number in range(MESSAGE_COUNT)]
    return zlib.crc32(repr(summaries).encode())
