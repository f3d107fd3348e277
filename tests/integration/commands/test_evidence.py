"""Sentence conditions (`require`), citations, evidence links of claims, and replications."""

import re
from pathlib import Path

import msgspec
import pytest

from kernelscale.report import pipeline
from kernelscale.report.results import encode_result, read_result
from kernelscale.report.study import Study

PROJECT_ROOT = Path(__file__).parents[3]
SPEED_CLAIM = '''
from kernelscale.report.claims import Finding, check_faster, claim

@claim("C2")
def check_speed(results):
    """We are faster."""
    return Finding(check_faster(results["bench_speed"]["subject"], results["bench_speed"]["peer"]))
'''


def append_text(checkout, page, text, languages=("en", "fr")):
    for name in (f"templates/{language}/{page}.md" for language in languages):
        checkout.write_file(name, f"{checkout.read_file(name)}\n{text}\n")


def collect_site_pages(checkout, monkeypatch):
    """Build, and return the Markdown that the site builder receives."""
    pages, prepare_site_files = {}, pipeline.prepare_site_files

    def record_site_files(*arguments):
        report, shared_files = prepare_site_files(*arguments)
        pages.update(
            {name: text.decode() for name, text in (report | shared_files).items() if name.endswith(".md")}
        )
        return report, shared_files

    monkeypatch.setattr(pipeline, "prepare_site_files", record_site_files)
    assert not checkout.run_command("build").failed
    return pages


def test_modified_result_that_contradicts_a_sentence_fails_check(checkout):
    condition = 'is_faster(results.bench_speed["subject"], results.bench_speed["peer"])'
    append_text(checkout, "speed", f"We are quicker.{{{{ require({condition}) }}}}")
    assert not checkout.run_command("build").failed and not checkout.run_command("check").failed

    path = checkout.root / "results/bench_speed.json"
    result = read_result(path)
    result.metrics["subject"].values = [4.0] * 5
    # With a valid checksum and rebuilt pages, only the condition can detect the change.
    path.write_bytes(encode_result(result))
    assert "templates/en/speed.md:9 is false" in checkout.run_command("build").stderr
    assert "results contradict this statement" in checkout.read_file("docs/report/en/speed.md")
    command_result = checkout.run_command("check")
    assert command_result.failed and "2 problems" in command_result.stderr
    assert "templates/fr/speed.md:9: the results contradict this sentence" in command_result.stderr


def test_check_detects_unequal_conditions_and_uncited_entries(checkout):
    append_text(checkout, "speed", "{{ require(0.25 < 0.5) }}", ["en"])
    append_text(checkout, "speed", "{{ require(0.25 < 0.75) }}", ["fr"])
    append_text(checkout, "speed", '{{ cite("used") }}')
    entry = 'authors = ["Doe, J.", "Roe, R."]\ntitle = "Title"\nyear = 2001\n'
    checkout.write_file("templates/bibliography.toml", f"[used]\n{entry}[unused]\n{entry}")
    checkout.run_command("build")
    assert "[Doe et Roe (2001)](bibliography.md#used)" in checkout.read_file("docs/report/fr/speed.md")
    stderr = checkout.run_command("check").stderr
    assert "en/speed.md:9: templates/fr/speed.md lacks this condition" in stderr
    assert "no page cites unused" in stderr and "3 problems" in stderr


@pytest.mark.parametrize(
    ("text", "message"), [('{{ cite("absent") }}', "no entry 'absent'"), ('{{ require("no") }}', "a boolean")]
)
def test_invalid_macro_argument_is_an_error(checkout, text, message):
    append_text(checkout, "speed", text)
    command_result = checkout.run_command("check")
    assert command_result.failed and re.search(f"speed.md, line 9: .*{message}", command_result.stderr)


def test_claim_links_to_its_evidence(reference_checkout):
    page = reference_checkout.read_file("site/fr/index.html")
    links = [
        "results/bernoulli.json",
        "scripts/bernoulli.html#C1",
        "conclusions.html#conclusion-C1",
        "figures/success_rate.csv",
    ]
    assert all(f'href="{link}"' in page for link in links)
    assert '<span lang="en">The interval of the success rate' in page
    assert "Succès,point,4000" in reference_checkout.read_file("site/fr/figures/success_rate.csv")
    # constants.py is imported by sampling.py, which run.py imports.
    assert "scripts/common/constants.py" in reference_checkout.read_file("site/scripts/bernoulli.html")


def test_repository_url_is_in_the_site_and_not_in_committed_pages(checkout, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    append_text(checkout, "speed", "{% call with_repository() %}Clone {{ repository_url }}{% endcall %}")
    assert "Clone" not in collect_site_pages(checkout, monkeypatch)["en/speed.md"]
    checkout.run_git("remote", "add", "origin", "https://user:secret@example.org/a/b.git")
    assert not checkout.run_command("check").failed
    assert "Clone https://example.org/a/b\n" in collect_site_pages(checkout, monkeypatch)["en/speed.md"]


def test_replication_is_recorded_and_shown(checkout, monkeypatch):
    checkout.write_file("scripts/bench_speed/present.py", SPEED_CLAIM)
    append_text(
        checkout, "speed", '{% call(e) claim("C2", "holds") %}\nsays: Faster.\nours: yes\n{% endcall %}'
    )
    for name in ("templates/en/replications.md", "templates/fr/replications.md"):
        checkout.write_file(name, (PROJECT_ROOT / name).read_text(encoding="utf-8"))
    reference_results = checkout.read_results()
    result_without_metrics = msgspec.structs.replace(
        Study(checkout.root).read_results()["bench_speed"], metrics={}
    )
    checkout.write_file(
        "results/replications/same/bench_speed.json", encode_result(result_without_metrics).decode()
    )
    pages = collect_site_pages(checkout, monkeypatch)
    assert "[same]" not in pages["en/speed.md"] and "**C2**" not in pages["en/replications.md"]
    assert not checkout.run_command("replicate", "--force", "--machine", "same").failed
    assert "machine-dependent" not in collect_site_pages(checkout, monkeypatch)["en/speed.md"]

    monkeypatch.setenv("SUBJECT_SECONDS", "9")
    assert not checkout.run_command("replicate", "--machine", "slow").failed
    assert reference_results.items() <= checkout.read_results().items()
    assert checkout.read_results().keys() - reference_results.keys() == {
        f"replications/{machine}/bench_speed.json" for machine in ("same", "slow")
    }
    pages = collect_site_pages(checkout, monkeypatch)
    assert re.search(r"\[same\].*Holds.*\n.*\[slow\].*Does not hold", pages["en/speed.md"])
    assert all("depends on the machine" in pages[f"en/{name}.md"] for name in ("speed", "conclusions"))
    assert "predates" not in pages["en/speed.md"]
    assert "**C2**" in pages["en/replications.md"]
    checkout.commit_all()
    assert "Metrics beyond their noise: 0" in checkout.run_command("diff").stdout

    checkout.edit_file("scripts/bench_speed/run.py", "= 5", "= 6")
    assert not checkout.run_command("check").failed
    assert "predates the code" in collect_site_pages(checkout, monkeypatch)["en/speed.md"]
    checkout.edit_file("results/replications/slow/bench_speed.json", "9.0", "1.0")
    assert "slow/bench_speed.json: its checksum does not match" in checkout.run_command("check").stderr


def test_replicate_rejects_invalid_arguments(checkout):
    result = Study(checkout.root).read_results()["bench_speed"]
    result.provenance.cpu = "Another CPU"
    checkout.write_file("results/replications/other/bench_speed.json", encode_result(result).decode())
    original_results = checkout.read_results()
    for arguments, message in [
        (["--machine", ".."], "MACHINE must be"),
        (["--machine", "other"], "was recorded on Another CPU"),
        (["bernoulli"], "Not a timing experiment: bernoulli"),
    ]:
        command_result = checkout.run_command("replicate", *arguments)
        assert command_result.failed and message in command_result.stderr
    assert checkout.read_results() == original_results
