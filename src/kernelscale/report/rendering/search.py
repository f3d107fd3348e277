"""Adapt the search that Material for MkDocs builds: its index, and its web worker."""

import json
import re

from kernelscale.report.output import Files

INDEX_PATH = "search/search_index.json"
WORKER_PATTERN = re.compile(r"assets/javascripts/workers/search\.\w+\.min\.js")
NORMALIZATION_SCRIPT_PATH = "assets/search-normalization.js"
# Search score multipliers of the manual, by site language. It is in English, so "fr" is lower.
MANUAL_BOOSTS = {"en": 0.5, "fr": 0.05}


def adapt_search(site: Files, language: str) -> Files:
    """Return the modified files of `site`: the index, and the worker with the normalization prepended."""
    index = json.loads(site[INDEX_PATH])
    for document in index["docs"]:
        if document["location"].startswith("manual/"):
            document["boost"] = MANUAL_BOOSTS[language]
    (worker_path,) = filter(WORKER_PATTERN.fullmatch, site)
    return {
        INDEX_PATH: json.dumps(index, separators=(",", ":")).encode(),
        worker_path: site[NORMALIZATION_SCRIPT_PATH] + site[worker_path],
    }
