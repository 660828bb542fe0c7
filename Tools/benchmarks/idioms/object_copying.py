"""An immutable ticket workflow with frozen dataclasses, replace, asdict, Enum and Flag."""

from __future__ import annotations

import enum
from dataclasses import asdict, astuple, dataclass, field, replace

TICKET_COUNT = 6000


class Status(enum.Enum):
    OPEN = "open"
    ASSIGNED = "assigned"
    REVIEW = "review"
    CLOSED = "closed"


class Priority(enum.IntEnum):
    LOW = 0
    NORMAL = 1
    HIGH = 2


class Notify(enum.Flag):
    NONE = 0
    EMAIL = 1
    PAGER = 2


@dataclass(frozen=True)
class Assignee:
    name: str
    team: str = "support"


@dataclass(frozen=True)
class Ticket:
    number: int
    priority: Priority
    status: Status = Status.OPEN
    notify: Notify = Notify.NONE
    assignee: Assignee = field(default_factory=lambda: Assignee("nobody"))
    history: tuple[str, ...] = ()


NEXT_STATUS = {Status.OPEN: "assigned", Status.ASSIGNED: "review", Status.REVIEW: "closed"}


def advance_ticket(ticket: Ticket) -> Ticket:
    status = Status(NEXT_STATUS[ticket.status])
    if status is Status.ASSIGNED:
        ticket = replace(
            ticket, assignee=replace(ticket.assignee, name=f"agent{ticket.number % 12}")
        )
    notify = ticket.notify | (Notify.PAGER if ticket.priority >= Priority.HIGH else Notify.EMAIL)
    return replace(
        ticket, status=status, notify=notify, history=(*ticket.history, ticket.status.name)
    )


def run() -> int:
    checksum = 0
    for number in range(TICKET_COUNT):
        ticket = Ticket(number, Priority(number % 3))
        while ticket.status is not Status.CLOSED:
            ticket = advance_ticket(ticket)
            checksum += len(ticket.status.value) + (Notify.PAGER in ticket.notify)
        record = asdict(ticket)
        checksum += (
            len(record["assignee"]["name"]) + len(record["history"]) + len(astuple(ticket.assignee))
        )
    return checksum
