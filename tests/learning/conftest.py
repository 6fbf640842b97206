import pytest


@pytest.fixture
def table(tmp_path):
    def write(name="d.csv", **columns):
        cells = (
            [("" if value != value else value) for value in column] for column in columns.values()
        )
        lines = [",".join(columns), *(",".join(map(str, row)) for row in zip(*cells, strict=True))]
        (tmp_path / name).write_text("\n".join(lines))
        return f'"{(tmp_path / name).as_posix()}"'

    return write
