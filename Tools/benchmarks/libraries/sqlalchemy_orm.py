"""SQLAlchemy's ORM on in-memory SQLite, with one session per operation.

The engine's compiled statement cache stays warm between runs, as in a server. Each session rolls back.
"""

import datetime
import random
import zlib

from sqlalchemy import ForeignKey, create_engine, func, or_, select, update
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    Session,
    joinedload,
    mapped_column,
    relationship,
    selectinload,
)

OPERATION_COUNT = 170
AUTHOR_COUNT = 50
POST_COUNT = 250


class Base(DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "author"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    reputation: Mapped[int]
    posts: Mapped[list["Post"]] = relationship(back_populates="author", order_by="Post.id")


class Post(Base):
    __tablename__ = "post"
    id: Mapped[int] = mapped_column(primary_key=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("author.id"), index=True)
    title: Mapped[str]
    score: Mapped[int]
    published: Mapped[datetime.date]
    author: Mapped[Author] = relationship(back_populates="posts")
    comments: Mapped[list["Comment"]] = relationship(
        cascade="all, delete-orphan", order_by="Comment.id"
    )


class Comment(Base):
    __tablename__ = "comment"
    id: Mapped[int] = mapped_column(primary_key=True)
    post_id: Mapped[int] = mapped_column(ForeignKey("post.id"), index=True)
    text: Mapped[str]


def generate_text(rng: random.Random, word_count: int) -> str:
    return " ".join(
        "".join(rng.choices(["ka", "lo", "mi", "ru", "sen", "ta", "vo"], k=3))
        for _ in range(word_count)
    )


def generate_post(rng: random.Random, author: Author) -> Post:
    return Post(
        author=author,
        title=generate_text(rng, 3),
        score=rng.randrange(100),
        published=datetime.date(2024, rng.randint(1, 12), rng.randint(1, 28)),
        comments=[Comment(text=generate_text(rng, 4)) for _ in range(rng.randrange(6))],
    )


def populate_database(rng: random.Random) -> None:
    Base.metadata.create_all(ENGINE)
    with Session(ENGINE) as session, session.begin():
        authors = [
            Author(name=generate_text(rng, 2), reputation=rng.randrange(999))
            for _ in range(AUTHOR_COUNT)
        ]
        session.add_all(authors)
        session.add_all([generate_post(rng, rng.choice(authors)) for _ in range(POST_COUNT)])


def execute_operation(session: Session, rng: random.Random) -> object:
    author_id, score = rng.randint(1, AUTHOR_COUNT), rng.randrange(90)
    match rng.randrange(6):
        case 0:
            author = session.get(Author, author_id)
            return [(post.title, len(post.comments)) for post in author.posts]
        case 1:
            statement = (
                select(Post)
                .options(joinedload(Post.author), selectinload(Post.comments))
                .where(or_(Post.score > score, Post.title.like("ka%")))
                .order_by(Post.published.desc(), Post.id)
                .limit(15)
            )
            return [(post.author.name, len(post.comments)) for post in session.scalars(statement)]
        case 2:
            statement = (
                select(Author.name, func.count(Post.id), func.max(Post.score))
                .join(Author.posts)
                .where(Post.score >= score)
                .group_by(Author.id)
                .order_by(Author.id)
                .limit(20)
            )
            return [tuple(row) for row in session.execute(statement)]
        case 3:
            post = generate_post(rng, session.get(Author, author_id))
            session.add(post)
            session.flush()
            return post.id
        case 4:
            post = session.get(Post, rng.randint(1, POST_COUNT))
            post.score += 1
            del post.comments[:1]
            session.flush()
            return post.score
    statement = (
        update(Author).where(Author.id == author_id).values(reputation=Author.reputation + score)
    )
    return session.execute(statement).rowcount


ENGINE = create_engine("sqlite://")
populate_database(random.Random(1))


def generate_inputs(seed: int) -> int:
    """Return the seed of the operations, whose statements and rows run() builds with the ORM."""
    return seed + 1


def run(seed: int) -> int:
    rng = random.Random(seed)
    checksum = 0
    for _ in range(OPERATION_COUNT):
        with Session(ENGINE) as session:
            checksum = zlib.crc32(repr(execute_operation(session, rng)).encode(), checksum)
    return checksum
