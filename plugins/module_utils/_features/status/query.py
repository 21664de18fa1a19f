"""A user's JMESPath query over a result, so that only the answer travels through Ansible."""

from __future__ import annotations

from collections.abc import Callable

from ..._base.errors import InvalidInput
from ..._base.libraries import jmespath
from ..._base.objects import JSON


def compile_query(expression: str | None) -> Callable[[JSON], JSON]:
    """Compile a query into a function from a result to the answer, so that a bad one is refused at once."""
    if expression is None:
        return lambda result: result
    library = jmespath()

    def refusal(error: Exception) -> InvalidInput:
        said = " ".join(str(error).split())[:300]
        return InvalidInput(f"query is {expression!r}, which JMESPath refuses: {said}. Correct it.")

    def answer(result: JSON) -> JSON:
        try:
            return {"result": compiled.search(result)}
        except library.exceptions.JMESPathError as error:
            raise refusal(error) from None

    try:
        compiled = library.compile(expression)
    except library.exceptions.JMESPathError as error:
        raise refusal(error) from None
    return answer
