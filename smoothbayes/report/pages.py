"""Fill a template."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from smoothbayes.stores import write_text


def write_page(template: str, path: Path, **values: Any) -> None:
    environment = Environment(loader=PackageLoader("smoothbayes.report"), autoescape=True)
    write_text(environment.get_template(template).render(values), path)
