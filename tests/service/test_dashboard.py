"""The dashboard in headless Chromium, against a real server."""

import csv
import json
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import patternwell
from tests.service.conftest import ENDLESS_FIT, noise
from tests.service.server import COMMAND, Server
from tests.service.test_short_models import people_file

MARKUP, IMAGE = "<b>x</b>", "<img src=x onerror=alert(1)>"
NOTES = [IMAGE, "'a", "b"]
TABLE = f"age,{MARKUP},note,churn\n" + "".join(
    f"{20 + k % 50},{k % 3 == 0},{NOTES[k * k % 7 % 3]},{MARKUP if k % 3 == 0 and k % 50 > 19 else 'no'}\n"
    for k in range(300)
)
BASKETS = json.dumps([[*[MARKUP, "tea", "jam"][: 1 + k % 3], f"i{k * k % 11}", f"j{k % 4}"] for k in range(90)])


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("This needs Chromium on PATH.")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """Fails for a script error, a request to any other host, a page wider than its window, or data taken for markup."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: re.match(r"(blob:)?http://127.0.0.1:|data:", request.url) or faults.append(request)
    )
    yield page
    assert_sound(page)
    context.close()
    assert not faults


def assert_sound(page):
    assert page.locator("main b:text-is('x'), main img[src=x], main tspan[style*=bold]").count() == 0
    page.set_viewport_size({"width": 360, "height": 640})
    page.wait_for_timeout(300)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size({"width": 1280, "height": 720})


def choose(page, name, content):
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/plain", "buffer": content.encode()})


def press(page, name):
    """By keyboard alone: Tab until it has the focus."""
    button = page.get_by_role("button", name=name).first
    button.wait_for()
    for _ in range(400):
        if button.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name}")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_text()


def run_copied(page, **variables):
    page.evaluate("navigator.clipboard.writeText('')")
    press(page, "Copy as curl")
    expect(page.get_by_role("status")).to_contain_text("clipboard")
    command = page.evaluate("navigator.clipboard.readText()")
    exports = "".join(f"{name}={value}; " for name, value in variables.items())
    return command, json.loads(subprocess.check_output(["bash", "-c", f"{exports}{command} -s --noproxy '*'"]))


def test_the_four_doors_give_the_same_patterns(server, page, tmp_path):
    (file := tmp_path / "baskets.json").write_text(BASKETS)
    page.goto(server.url)
    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'b')); return data; }", BASKETS
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    page.get_by_label("Seed").fill("42")
    press(page, "Draw a sample")
    expect(page.get_by_role("region", name="Patterns")).to_contain_text(MARKUP)
    dashboard = [json.loads(row["items"]) for row in csv.DictReader(downloaded(page, "Download CSV").splitlines())]
    lines = subprocess.check_output([*COMMAND, "sample", file, "-n", "200", "--seed", "42"]).splitlines()
    with patternwell.Client(server.url) as client:
        remote = client.sample(client.upload(file), n=200, seed=42).table()["items"].to_list()
    library = list(map(list, patternwell.sample(patternwell.read(file), n=200, seed=42)))
    assert dashboard == [json.loads(line)["items"] for line in lines] == remote == library
    assert [pattern["items"] for pattern in run_copied(page)[1]["patterns"]] == library


def test_from_a_table_to_patterns_their_rows_and_a_short_list(server, page):
    page.goto(server.url)
    choose(page, IMAGE, TABLE)
    expect(page.get_by_role("heading", level=1)).to_have_text(IMAGE)
    expect(page.get_by_role("region", name="Columns")).to_contain_text(MARKUP)
    expect(page.get_by_label("Discriminative")).to_be_disabled()
    page.locator("[name=target]").select_option("churn")
    press(page, "Set target")
    page.get_by_label("Discriminative").check()
    assert_sound(page)
    press(page, "Draw a sample")
    press(page, "Items' lift")
    lifts = [float(cell) for cell in page.locator("[aria-label=Patterns] td:nth-child(3)").all_inner_texts()]
    assert lifts == sorted(lifts, reverse=True) != sorted(lifts)
    press(page, re.compile("^<b>x"))
    support = page.locator("tr:has([aria-current=true]) td:nth-child(2)").inner_text()
    page.reload()
    expect(page.get_by_role("heading", name=re.compile(f"^{support} rows? with"))).to_be_visible()
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Items' lift")
    assert len(json.loads(downloaded(page, "Download rows"))["rows"]) == int(support)
    page.locator(".scatterlayer .point").first.wait_for()
    at = page.evaluate("document.querySelector('.chart').data[0].text.findIndex(text => text.includes('b&gt;'))")
    page.evaluate("at => Plotly.Fx.hover(document.querySelector('.chart'), [{curveNumber: 0, pointNumber: at}])", at)
    expect(page.locator(".hovertext")).to_contain_text(MARKUP)
    assert_sound(page)
    press(page, "Make a short diverse list")
    expect(page.get_by_text("no longer an exact sample")).to_be_visible()
    assert run_copied(page)[1]["exact_sample"] is False
    expect(page.locator("[aria-label=Patterns] th").last).to_contain_text("× base of")
    ratios = [float(cell) for cell in page.locator("[aria-label=Patterns] td:nth-child(5)").all_inner_texts()]
    assert min(ratios) >= 1 < max(ratios)
    expect(page.locator("[title^='95% interval']")).to_have_count(0)


@pytest.mark.parametrize("method", ["subset", "lasso"])
def test_a_fit_shows_any_of_its_models_and_predicts(server, page, method):
    page.goto(f"{server.url}/#/datasets/{server.upload(TABLE.encode(), target='churn')}")
    expect(page.get_by_label("Method")).to_have_value("subset")
    page.get_by_label("Method").select_option(method)
    press(page, re.compile("^Fit$"))
    expected = patternwell.fit(patternwell.read(TABLE.encode(), target="churn"), method=method, max_terms=10)
    rules = page.locator("[aria-label=Terms] tbody tr")
    expect(rules).to_have_count(len(expected.model().terms))
    expect(page.locator(".js-plotly-plot")).to_have_count(2 if method == "lasso" else 1)
    assert json.loads(downloaded(page, "Download model")) == expected.model().document
    assert downloaded(page, "Download SQL").strip() == expected.model().sql()
    page.get_by_label("age").fill("65")
    page.get_by_label(MARKUP).fill("true")
    page.keyboard.press("Enter")
    page.locator(".answer").wait_for()
    page.reload()
    expect(page.locator(".answer")).to_have_text(f"churn: {MARKUP}")
    page.get_by_role("slider").press("Home")
    expect(page.get_by_text("This model has no terms")).to_be_visible()
    expect(page.locator(".answer")).to_have_text("churn: no")
    assert "model=0" in page.url


@pytest.mark.parametrize("target", ["spend", "tier"])
def test_ramps_sets_and_several_classes_show_with_their_sums(server, page, target):
    file = people_file(target)
    page.goto(f"{server.url}/#/datasets/{server.upload(file, target=target)}")
    press(page, re.compile("^Fit$"))
    model = patternwell.fit(patternwell.read(file, target=target), max_terms=10).model()
    terms = page.get_by_role("region", name="Terms")
    for text in ("for each unit of", "town in {", "debt is missing"):
        expect(terms).to_contain_text(text)
    assert json.loads(downloaded(page, "Download model")) == model.document
    page.get_by_label("age").fill("45")
    page.get_by_label("town").fill("Oslo")
    page.keyboard.press("Enter")
    [expected] = model.predict([{"age": 45, "town": "Oslo"}])
    lines = page.locator("[aria-label='The sum'] tbody tr")
    expect(lines).to_have_count(len(expected["terms"]) + 2)
    shown = [float(cell) for cell in lines.last.locator("td.number").all_inner_texts()]
    scores = list(expected["score"].values()) if target == "tier" else [expected["score"]]
    assert shown == pytest.approx(scores, rel=5e-3)


def test_a_running_fit_shows_progress_and_keeps_its_path_when_cancelled(server, page):
    url = server.start("fits", dataset=server.upload(noise(800, 60)), seed=11, **ENDLESS_FIT)
    page.goto(f"{server.url}/#{url.removeprefix('/v1')}")
    expect(page.get_by_text(re.compile(r"[1-9][\d.]*% done"))).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_contain_text("This path is partial")
    assert server.answer(url)["status"] == "cancelled"


def test_subgraphs_have_pictures(server, page):
    molecules = "smiles,logS\n" + "".join(
        f"{'C' * k},{-0.6 * k:.1f}\n{'C' * k}O,{3 - 0.6 * k:.1f}\n" for k in range(1, 12)
    )
    fit = server.create("fits", dataset=server.upload(molecules.encode(), target="logS"), max_terms=2)
    page.goto(f"{server.url}/#/fits/{fit['id']}")
    expect(page.get_by_alt_text("A drawing of number of").first).not_to_have_js_property("naturalWidth", 0)
    page.get_by_label("SMILES").fill("CCCCCO")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="The sum")).to_contain_text(re.compile(r"\d × C"))
    page.get_by_label("SMILES").fill("C(")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("RDKit cannot read")


def test_errors_say_what_to_do(server, page):
    page.goto(f"{server.url}/#/fits/{'0' * 24}")
    expect(page.get_by_role("alert")).to_contain_text("There is no fit")
    page.get_by_role("link", name="Back to the start").click()
    choose(page, "days.csv", "day,n\n01/02/2024,a\n03/04/2024,a\n05/06/2024,b\n")
    expect(page.get_by_role("alert")).to_contain_text("Ambiguous file")
    expect(page.get_by_label("Dates")).to_be_focused()
    page.get_by_label("Dates").select_option("dmy")
    press(page, "Read the file")
    page.get_by_text("Constraints").click()
    page.get_by_label("Fewest rows").fill("99")
    press(page, "Draw a sample")
    expect(page.get_by_role("alert")).to_contain_text("Empty distribution")


def test_it_asks_for_a_key_and_never_shows_it(page, tmp_path):
    with Server(tmp_path, api_keys="right-key") as server:
        page.goto(server.url)
        page.get_by_role("textbox", name="API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not accepted")
        page.get_by_role("textbox", name="API key").fill("right-key")
        page.keyboard.press("Enter")
        expect(page.get_by_text("There are none yet")).to_be_visible()
        command, listing = run_copied(page, PATTERNWELL_API_KEY="right-key")
        assert (listing["total"], "right-key" in command + page.url) == (0, False)


def test_a_reading_is_a_button_and_rows_left_out_are_listed(server, page):
    page.goto(server.url)
    choose(page, "pairs.csv", "# exported\nleft,right\n" + "tea,jam\noat,tea\njam,oat\n" * 3)
    press(page, "Read as a table with a header")
    page.get_by_text("1 row left out").click()
    expect(page.get_by_role("region", name="Left out")).to_contain_text("a comment")
