from sgalang.result import Result


def lines(result: Result) -> list[str]:
    return []
