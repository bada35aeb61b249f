"""The main job: import, train, and place the photos that have no location."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geodb import methods
from geodb.api.importing import Files, Imported, import_photos
from geodb.api.training import Summary, train
from geodb.formats.read.layout import Layout
from geodb.store.session import Progress, quiet


@dataclass(frozen=True)
class Run:
    imported: Imported
    summary: Summary


def run(
    files: Files,
    method: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    source: str | None = None,
    layout: Layout | None = None,
    rejects: Path | str | None = None,
    scheduler: str | None = None,
    db: str | None = None,
    progress: Progress = quiet,
) -> Run:
    """`import_photos`, then `train`. A bad method or option is refused before anything is read."""
    methods.parse_options(method or methods.DEFAULT, options or {})
    imported = import_photos(
        files, source=source, layout=layout, rejects=rejects, score=False, db=db, progress=progress
    )
    return Run(imported, train(method, options, scheduler=scheduler, db=db, progress=progress))
