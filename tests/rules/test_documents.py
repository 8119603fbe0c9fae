"""The exports that people read: CSV, Markdown, LaTeX and HTML."""

import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from afinn_torch import RuleBase
from hand_rules import AWKWARD, TASKS, added_rule, category, hearts, lesions, random_added, random_rules
from pages import Page

CLASSES = ("=1+1", "<b>黒色腫</b> & 'co'")


def awkward(names=AWKWARD, classes=CLASSES):
    return random_rules(names=names, classes=classes, n_rules=7)


def compiled(rules, folder, engine):
    """The PDF's text, without white space."""
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} or pdftotext is not installed")
    rules.to_latex(folder / "rules.tex")
    done = subprocess.run(
        [engine, "-halt-on-error", "-interaction=batchmode", "rules.tex"], cwd=folder, capture_output=True
    )
    assert done.returncode == 0, (folder / "rules.log").read_text(errors="replace")[-1500:]
    text = subprocess.run(["pdftotext", "-raw", "rules.pdf", "-"], cwd=folder, capture_output=True, check=True).stdout
    return "".join(text.decode().split())


def test_csv_holds_the_exact_terms():
    first, second, otherwise = csv.DictReader(io.StringIO(lesions().to_csv()))
    assert list(second)[6:10] == ["size [centre]", "size [width]", "size [from]", "size [to]"]
    assert [float(first[key]) for key in ("size [centre]", "size [width]", "score: melanoma")] == [13, 2, 4]
    assert (second["site [levels]"], otherwise["rule"], otherwise["then"]) == ("arm or face", "otherwise", "nevus")


def test_no_csv_cell_is_a_formula():
    cells = [cell for row in csv.reader(io.StringIO(awkward().to_csv())) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
    assert all(any(name in cell for cell in cells) for name in (*AWKWARD, *CLASSES))


def test_markdown_is_a_table_of_the_sentences():
    assert lesions().to_markdown().splitlines()[:5:2] == [
        "| rule | if | then | score |",
        f"| 1 | {lesions().sentences[0].premise} | melanoma | +4.00 |",
        "|  | otherwise | nevus | -1.00 |",
    ]


def test_names_stay_text_in_rendered_markdown():
    page = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(awkward().to_markdown()))
    assert set(page.tags) == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert page.tags.count("td") == 8 * 5
    assert all(name in page.text for name in (*AWKWARD, *CLASSES))


@pytest.mark.parametrize("export", [RuleBase.to_html, RuleBase._repr_html_])
def test_names_stay_text_in_html(export):
    page = Page(export(awkward()))
    assert "script" not in page.tags and not page.addresses
    assert all(name in page.text for name in (*AWKWARD, *CLASSES))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("make", [random_rules, random_added])
def test_every_table_says_each_rule(make, task):
    rules = make(task)
    for text in (
        rules.to_markdown(),
        Page(rules.to_html()).text,
        rules.to_latex().replace("$-$", "-").replace(r",\par", ","),
    ):
        assert all(str(clause) in text for sentence in rules.sentences for clause in sentence.clauses)
        assert all(sentence.conclusion in text for sentence in rules.sentences)


def test_added_rules_have_their_base_risks_and_whole_lists_in_every_file(tmp_path):
    wards = tuple(f"ward{k}" for k in range(30))
    model = hearts().model
    more = {"inputs": (*model.inputs, category("ward", wards)), "columns": (*model.columns, "ward")}
    rules = RuleBase(model.changed(rules=(*model.rules, added_rule(0.7, ward={"levels": wards[:20]})), **more))
    assert "ward19" not in str(rules) and "ward19" in rules.to_text() and "ward19" in rules.to_csv()
    rendered = Page(MarkdownIt("commonmark").enable("table").render(rules.to_markdown()))
    assert rendered.tags.count("table") == 2
    for text in (rendered.text, Page(rules.to_html()).text, compiled(rules, tmp_path, "pdflatex")):
        text = "".join(text.split()).replace("−", "-")
        assert all(ward in text for ward in wards[:20]) and "otherwise" not in text
        assert "heartisill" in text and "startat-2" in text and "12%27%50%73%88%" in text


def test_latex_compiles_and_shows_names_as_they_are(tmp_path):
    names = [name for name in AWKWARD if name.isascii()] + ["größe (µm) ,, ?` <<"]
    text = compiled(awkward(names, ("=1+1", "[b]_c", "*")), tmp_path, "pdflatex")
    assert all("".join(name.split()) in text for name in (*names, "=1+1", "[b]_c"))


def test_pdflatex_shows_japanese_as_code_points_and_warns(tmp_path):
    assert "[U+816B][U+760D]" in compiled(awkward(), tmp_path, "pdflatex")
    assert "Use xelatex" in (tmp_path / "rules.log").read_text(errors="replace")


def test_xelatex_shows_japanese(tmp_path):
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", "Noto Serif CJK JP"]):
        pytest.skip("the Noto CJK fonts are not installed")
    text = compiled(awkward(), tmp_path, "xelatex")
    assert all("".join(name.split()) in text for name in (*AWKWARD, *CLASSES))
