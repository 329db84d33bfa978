def notebook_view(result: object) -> str | None:
    return None
