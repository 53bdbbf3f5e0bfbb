"""The web page, in real Chromium. Screenshots are left in build/screenshots."""

import json
import re
import shlex
from urllib.parse import parse_qs, urlsplit

import models
import pytest
from harness import ROOT, Server, run, wait_for
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from web_command import web

LOAD = {"input_tokens": 4000, "output_tokens": 500, "load": 30}
LOAD_FLAGS = ["--input-tokens", 4000, "--output-tokens", 500, "--requests-per-second", 30]
LOAD_FLAGS += ["--ttft-ms", 2000, "--tpot-ms", 50]
DEEPSEEK = models.FOLDER / "deepseek-v3"
LLAMA = json.dumps(models.config("llama-3.1-8b", max_position_embeddings=32768))
PRICED = "?model=deepseek-ai/DeepSeek-V3&input_tokens=4000&load=30&aiter=on"
PRICED += "&device=mi300x&device=mi355x&device=h200&price.mi300x=2&price.mi355x=3.5&price.h200=3"


class Page:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url

    def open(self, query="", width=1360, scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.browser.get(self.url + query)
        permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        self.browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": permissions})
        wait_for(lambda: self.status)

    def all(self, css):
        return self.browser.find_elements(By.CSS_SELECTOR, css)

    def one(self, css):
        return self.all(css)[0]

    def texts(self, css):
        """Of those that can be seen."""
        script = "return [...document.querySelectorAll(arguments[0])]"
        script += ".filter(each => each.checkVisibility()).map(each => each.textContent)"
        return self.browser.execute_script(script, css)

    @property
    def status(self):
        return self.one("#status").get_property("textContent")

    @property
    def clipboard(self):
        return self.browser.execute_script("return navigator.clipboard.readText()")

    def settle(self):
        wait_for(lambda: self.texts("#search > *") and not self.all("[aria-busy=true]"))

    def paste(self, text):
        self.one("#config").click()
        self.browser.execute_script("return navigator.clipboard.writeText(arguments[0])", text)
        self.one("#config").send_keys(Keys.CONTROL, "a")
        self.one("#config").send_keys(Keys.CONTROL, "v")

    def fill(self, **values):
        for name, value in values.items():
            self.one(f"[name='{name}']").send_keys(Keys.CONTROL, "a", Keys.NULL, str(value))

    def drop(self, files):
        script = """
            const dataTransfer = new DataTransfer();
            for (const [name, text] of Object.entries(arguments[0]))
                dataTransfer.items.add(new File([text], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));"""
        self.browser.execute_script(script, files)

    def photograph(self, name):
        folder = ROOT / "build/screenshots"
        folder.mkdir(exist_ok=True)
        root = self.one("html")
        whole = {
            "width": root.get_property("clientWidth"),
            "height": root.get_property("scrollHeight"),
        }
        screen = whole | {"deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.browser.execute_script("scrollTo(0, 0)")
        self.browser.save_screenshot(str(folder / f"{name}.png"))


@pytest.fixture(scope="module")
def url():
    with web("--port", 0) as address:
        yield address


@pytest.fixture
def page(browser, url):
    browser.switch_to.new_window("tab")  # Which has a storage of its own.
    yield Page(browser, url)
    faults = [line for line in browser.get_log("browser") if line["level"] == "SEVERE"]
    assert [line for line in faults if line["source"] != "network"] == []  # Those are refusals.


def command_says(*words):
    return run("tileplan", *words).stdout


def test_a_pasted_config_is_sized_as_the_command_does_and_its_command_is_copied(page):
    page.open()
    assert "Paste" in page.status
    page.paste((DEEPSEEK / "config.json").read_text())
    page.one("[value=mi355x]").click()
    wait_for(page.one("[name='price.mi355x']").is_displayed)
    page.fill(**LOAD, model=DEEPSEEK, **{"price.mi355x": 3.5})
    page.settle()

    devices = ["--device=mi300x", "--device=mi355x=3.5", "--device=h200"]
    sizing = json.loads(command_says("size", DEEPSEEK, *devices, *LOAD_FLAGS, "--json"))
    best = sizing["choices"][0]
    assert page.status.startswith(f"{best['gpu_count']} x {best['device']['name']}")
    assert page.texts("#choices td:nth-child(4)") == [
        str(c["gpu_count"]) for c in sizing["choices"]
    ]
    assert len(page.all("circle.point")) == len(sizing["frontier"])
    assert len(page.texts(".choice .steps .bar")) == 2

    page.one(".choice .copy").click()
    wait_for(lambda: page.one(".choice .copy").text == "Copied")
    assert "vllm serve" in page.clipboard
    assert f"\n{page.clipboard}\n" in command_says("size", DEEPSEEK, *devices, *LOAD_FLAGS)
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource')")
    assert {urlsplit(each["name"]).netloc for each in loaded} == {urlsplit(page.url).netloc}


def test_every_layout_has_its_memory_its_nodes_and_its_reasons(page):
    folder = models.FOLDER / "qwen3-235b-fp8"
    page.open("?device=h100&replica_gpus=32")
    page.one("#files").send_keys(str(folder / "config.json"))
    page.settle()
    concurrency = page.one("[name=choice]:checked").get_attribute("data-concurrency")
    flags = ["--input-tokens", 2000, "--output-tokens", 500, "--concurrency", concurrency]
    search = json.loads(
        command_says("layouts", folder, "--device=h100", "--gpus=32", *flags, "--json")
    )
    bars = page.all(".layout summary .bar")
    for bar, layout in zip(bars, search["layouts"], strict=True):
        parts = [int(part["bytes"]) for part in layout["memory_parts"]]
        full = max(sum(parts), int(search["device"]["memory_bytes"]))
        drawn = [
            piece.rect["width"] / bar.rect["width"] for piece in bar.find_elements(By.XPATH, "*")
        ]
        assert drawn == pytest.approx([part / full for part in parts], abs=0.005)
    assert "the smallest FP8 scale block" in page.one(".rejected").text

    page.one(".layout summary").click()
    nodes = search["layouts"][0]["launch"]["nodes"]
    for button, node in zip(page.all(".layout[open] .copy"), nodes, strict=True):
        button.click()
        wait_for(lambda button=button: button.text == "Copied")
        assert shlex.split(page.clipboard)[-len(node["flags"]) :] == node["flags"]
    assert len(nodes) == 4
    page.photograph("layouts")


def test_it_follows_each_change_and_the_url_brings_it_all_back_but_the_config(page):
    page.open("?device=h200")
    page.one("#example").click()
    page.settle()
    first = page.status
    page.fill(load=200, tpot_ms=Keys.DELETE)
    Select(page.one("[name=engine]")).select_by_value("sglang")
    page.settle()
    assert page.status != first
    page.all("[name=choice]")[1].click()
    page.settle()
    shown = page.one("main").text
    assert "sglang serve" in shown
    assert page.texts(".choice h2") == [
        "Commands for " + page.all("[name=choice]")[1].get_attribute("value")
    ]

    link = page.browser.current_url
    assert parse_qs(urlsplit(link).query)["load"] == ["200"]
    assert "hidden_size" not in link
    page.browser.refresh()
    page.settle()
    assert page.one("main").text == shown
    config = page.one("#config").get_property("value")

    page.browser.switch_to.new_window("tab")
    page.open("?" + urlsplit(link).query)
    assert "Paste" in page.status
    page.drop({"config.json": config})
    page.settle()
    assert page.one("main").text == shown.replace("meta-llama/Llama-3.1-70B-Instruct", "MODEL")


def test_files_beside_a_config_count_and_go_with_it(page):
    page.open("?device=h100")
    config = LLAMA
    page.drop({"quant_config.json": '{"w_bit": 4, "q_group_size": 128}', "config.json": config})
    page.settle()
    quantised = page.one(".layout .weights").rect["width"]
    assert page.texts("#beside") == ["With quant_config.json."]
    page.paste(config)
    page.settle()
    assert page.one(".layout .weights").rect["width"] > 2 * quantised
    assert page.texts("#beside") == []


GPTQ = json.dumps({"quant_method": "gptq", "bits": 4, "group_size": 128, "desc_act": False})
FP8 = json.dumps({"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}})
HALVES = json.dumps(models.config("llama-3.1-70b", torch_dtype="float16"))


@pytest.mark.parametrize("suffix", [".json", " (1).json"])
@pytest.mark.parametrize(
    ("stem", "text"),
    [("quantization_config", GPTQ), ("quantize_config", GPTQ), ("hf_quant_config", FP8)],
    ids=lambda value: value[:12],
)
def test_a_folders_files_are_read_as_the_command_reads_them(page, tmp_path, stem, text, suffix):
    def gpu_count():
        sizing = command_says("size", tmp_path, "--device=h200", *LOAD_FLAGS, "--json")
        return json.loads(sizing)["choices"][0]["gpu_count"]

    (tmp_path / "config.json").write_text(HALVES)
    plain = gpu_count()
    (tmp_path / f"{stem}.json").write_text(text)
    assert gpu_count() < plain
    page.open("?device=h200&input_tokens=4000&load=30")
    page.drop({"generation_config.json": "{}", stem + suffix: text, "config" + suffix: HALVES})
    page.settle()
    assert page.status.startswith(f"{gpu_count()} x h200")
    assert page.texts("#beside, #unused") == [
        f"With {stem}{suffix}.",
        "Not used: generation_config.json.",
    ]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"hf_quant_config.json": ""}, "hf_quant_config.json is empty"),
        ({"quant_config.json": GPTQ, "quantize_config.json": FP8}, "only one can be used"),
        ({"config.json": " " * (17 << 20)}, "over the limit"),
    ],
    ids=["empty", "rivals", "huge"],
)
def test_files_that_cannot_be_used_take_the_old_commands_away(page, files, words):
    page.open("?device=h200")
    page.one("#example").click()
    page.settle()
    page.drop(files)
    wait_for(lambda: words in page.status)
    assert page.all("pre") == []


def test_a_name_and_files_outlast_an_edit_but_not_another_model(page):
    def kept():
        page.settle()
        return page.texts("#beside"), shlex.split(page.texts(".choice pre")[0])[2]

    mine = (["With hf_quant_config.json."], "mine")
    page.open("?device=h200&model=mine")
    page.drop({"hf_quant_config.json": FP8})
    wait_for(lambda: page.texts("#beside"))
    page.paste(HALVES)
    assert kept() == mine
    page.browser.execute_script("return navigator.clipboard.writeText(' ')")
    page.one("#config").send_keys(Keys.CONTROL, "v")
    assert kept() == mine
    page.drop({"config.json": HALVES})
    assert kept() == mine

    page.drop({"config.json": LLAMA})
    wait_for(lambda: page.texts("#unused"))
    assert kept() == ([], "MODEL")
    assert "hf_quant_config.json" in page.texts("#unused")[0]

    page.fill(model="mine")
    page.drop({"hf_quant_config.json": FP8})
    assert kept() == mine
    page.one("#config").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE)
    page.paste(HALVES)
    assert kept() == ([], "MODEL")


def test_a_choice_that_is_made_while_the_page_asks_holds(page):
    page.open("?device=h200&device=mi300x")
    page.one("#example").click()
    page.settle()
    chosen = page.all("[name=choice]")[1].get_attribute("value")
    script = """
        document.querySelector("[name=load]").dispatchEvent(new Event("input", {bubbles: true}));
        document.querySelectorAll("[name=choice]")[1].click();"""
    page.browser.execute_script(script)
    page.settle()
    assert page.texts(".choice h2") == [f"Commands for {chosen}"]


def test_it_works_where_a_site_may_keep_no_data(page):
    source = 'Object.defineProperty(window, "sessionStorage", {get() { throw Error("denied"); }})'
    page.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    page.open("?device=h200")
    page.one("#example").click()
    page.settle()
    assert " x h200" in page.status


def test_a_refusal_names_its_field_and_takes_the_old_commands_away(page):
    page.open()
    page.one("#example").click()
    page.settle()
    page.fill(tpot_ms=0.5)
    page.settle()
    assert page.status == "No deployment meets this."
    assert page.texts(".layout summary")
    page.fill(input_tokens=0)
    wait_for(lambda: page.status.startswith("Tokens in: "))
    assert page.all("pre") == []
    page.fill(input_tokens=1)
    page.paste('{"model_type": "llama", ')
    wait_for(lambda: "ends early" in page.status)
    assert page.all("[aria-invalid=true]") == page.all("#config")


def test_text_stays_text(page):
    markup = "\"'><img src=x onerror=alert(1)>"
    page.open("?device=h200&choice=%22%5D&engine=%3Cb%3E&device=%3Cimg%3E")
    page.paste(json.dumps({"model_type": markup}))
    wait_for(lambda: "<img src=x" in page.status)
    page.paste(LLAMA)
    page.fill(model=markup + "é$(id)")
    page.settle()
    assert shlex.split(page.texts(".choice pre")[0])[2] == markup + "é$(id)"
    assert page.all("img") == []


def test_the_keyboard_is_enough(page):
    page.open()

    def tab_to(css):
        for _ in range(99):
            ActionChains(page.browser).send_keys(Keys.TAB).perform()
            if page.all(f"{css}:focus-visible"):
                return page.browser.switch_to.active_element
        pytest.fail(f"Tab never reaches {css}")

    tab_to("#example").send_keys(Keys.ENTER)
    tab_to("[value=mi300x]").send_keys(Keys.SPACE)
    page.settle()
    assert set(page.texts("#choices td:first-child")) == {"h200"}
    tab_to("[name=choice]").send_keys(Keys.DOWN)
    tab_to(".copy").send_keys(Keys.ENTER)
    wait_for(lambda: "Copied" in page.texts(".copy"))
    assert page.clipboard == page.all(".choice")[1].find_element(By.TAG_NAME, "pre").text
    page.settle()
    tab_to(".layout summary").send_keys(Keys.ENTER)
    assert page.all(".layout[open]")
    controls = page.all("input, select, textarea, form button, .layout[open] button")
    assert all(each.accessible_name for each in controls if each.is_displayed())


@pytest.mark.parametrize(("width", "scheme"), [(1360, "light"), (1360, "dark"), (360, "dark")])
def test_it_fits_the_screen_and_follows_its_colours(page, width, scheme):
    page.open(PRICED, width, scheme)
    page.drop({"config.json": (DEEPSEEK / "config.json").read_text()})
    page.settle()
    page.one(".layout summary").click()
    root = page.one("html")
    assert root.get_property("scrollWidth") == root.get_property("clientWidth") <= width
    red = int(re.search(r"\d+", page.one("h1").value_of_css_property("color"))[0])
    assert (red > 200) == (scheme == "dark")
    page.photograph(f"{scheme}-{width}")


def test_a_token_is_asked_for_and_kept_out_of_the_url(page, tmp_path):
    (tmp_path / "token").write_text("a-token-for-this-test\n")
    with Server("--token-file", tmp_path / "token") as server:
        page.url = f"http://localhost:{server.http_port}/"
        page.open("?device=b200")
        assert page.status == "This server needs a token."
        page.one("#token").send_keys("a-token-for-this-test")
        page.one("#example").click()
        page.settle()
        assert " x b200" in page.status
        assert "a-token" not in page.browser.current_url
