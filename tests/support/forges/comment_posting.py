"""The comments that both forges' posting servers keep."""

from dataclasses import dataclass
from itertools import count

from tests.support.forges.github_http import Refusal


@dataclass
class Comment:
    id: int
    number: int
    author: str
    body: str


class Comments(list):
    def __init__(self, account):
        self.account = account
        self._ids = count(9001)

    def add(self, number, body, author=None):
        self.append(Comment(next(self._ids), int(number), author or self.account, body))
        return self[-1]

    def on(self, number):
        return [comment for comment in self if comment.number == int(number)]

    def find(self, comment_id):
        for comment in self:
            if comment.id == int(comment_id):
                return comment
        raise Refusal


def answer_more_methods(port, *methods):
    handler = port.RequestHandlerClass
    port.RequestHandlerClass = type("Writing", (handler,), {f"do_{method}": handler.do_GET for method in methods})
