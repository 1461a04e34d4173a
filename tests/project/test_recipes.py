import json
import re
import tomllib

import pytest

from seekmend.project.pages import clients_page, recipe_page
from seekmend.project.recipes import find_recipe, recipes
from tests.support import seekmend

KIT_NAMES = {
    "opencode": ["open-code"],
    "cline": ["cline-bot"],
    "roo-code": ["roo", "roocode", "Roo_Code"],
    "openrouter": ["open-router"],
    "openai-js": ["openai", "openai-sdk"],
    "langchain-js": ["langchain", "langchain-openai"],
}


def test_the_kits_names_and_aliases_work():
    for name, aliases in KIT_NAMES.items():
        assert {find_recipe(word).name for word in [name, *aliases]} == {name}


def test_no_name_is_used_twice():
    names = [name for recipe in recipes().values() for name in (recipe.name, *recipe.aliases)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("name", recipes())
def test_every_recipe_is_complete_and_its_settings_parse(name):
    page = recipe_page(recipes()[name], port=9001)
    assert re.search(r"^Status: (run|read)", page, re.MULTILINE)
    assert "seekmend proxy --port 9001" in page and "http://127.0.0.1:9001" in page
    assert not re.search(r"\$\{(url|key|model)\}|8787|Put this in ``", page)
    parsers = {"json": json.loads, "toml": tomllib.loads}
    for language, text in re.findall(r"```(json|toml)\n(.*?)```", page, re.DOTALL):
        assert parsers[language](text)


def test_the_clients_page_links_to_every_recipe():
    page = clients_page()
    headings = {title.lower().replace(" ", "-") for title in re.findall("^## (.*)", page, re.M)}
    links = set(re.findall(r"\]\(#(.*?)\)", page))
    assert len(links) == len(recipes()) and links <= headings


def test_recipes_lists_prints_and_refuses():
    assert [line.split()[0] for line in seekmend("recipes").stdout.splitlines()] == list(recipes())
    cursor = seekmend("recipes", "--target", "cursor").stdout
    assert "tunnel" in cursor and "--access-token-env" in cursor and "not run" in cursor
    unknown = seekmend("recipes", "nonesuch")
    assert unknown.returncode == 2 and "opencode" in unknown.stderr


def test_doctor_shows_warnings_before_the_cut_and_edits_nothing(tmp_path):
    text = "# deepseek\n" * 30 + "from langchain_openai import ChatOpenAI\n"
    (tmp_path / "app.py").write_text(text)
    report = seekmend("doctor", "detect", "--path", tmp_path).stdout
    assert "DSK_INV_DROPS_REASONING" in report and "DSK_INV_TRUNCATED" in report
    assert "## LangChain for Python" in report
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("app.py", text)]


def test_doctor_prints_a_saved_report_only_when_asked(tmp_path):
    page = tmp_path / "doctor.md"
    assert seekmend("doctor", "--target", "roo", "--markdown", page).stdout == ""
    assert seekmend("doctor", "roo", "--out-md", page, "--print").stdout == page.read_text()
    assert "Roo Code" in page.read_text()


@pytest.mark.parametrize("words", [[], ["auto"], ["nonesuch"], ["cline", "--path", "absent"]])
def test_doctor_refuses_bad_usage(words):
    done = seekmend("doctor", *words)
    assert (done.returncode, done.stdout) == (2, "")
