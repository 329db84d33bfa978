"""Puts the pages at the repository's root into the site, and lists the public names."""

import ast
import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
}
PAGES["LICENSE"] = "licence.txt"


def on_files(files: Files, config: object) -> Files:
    for name, page in PAGES.items():
        text = re.sub(r'(\]\(|src=")docs/', r"\1", (ROOT / name).read_text("utf-8"))
        for other, target in PAGES.items():
            text = text.replace(f"]({other}", f"]({target}")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, **page: object) -> str:
    def entries(marker: re.Match[str]) -> str:
        package = marker[1]
        folder = ROOT / "src" / package.replace(".", "/")
        source = next(filter(Path.exists, (folder / "__init__.pyi", folder / "__init__.py")))
        paths = (
            f"{package + '.' if line.level else ''}{line.module}.{alias.name}"
            for line in ast.parse(source.read_text("utf-8")).body
            if isinstance(line, ast.ImportFrom)
            for alias in line.names
        )
        return "\n\n".join(
            f"::: {path}" for path in sorted(paths, key=lambda p: p.rpartition(".")[2].lower())
        )

    return re.sub(r"<!-- names of (\S+) -->", entries, markdown)
