"""The page of --html, in real Chromium."""

import json
import shutil

import models
import pytest
from harness import run
from selenium.webdriver.common.by import By


@pytest.fixture
def show(browser, tmp_path):
    def open_page(*args, width=1280):
        page = tmp_path / "page.html"
        printed = run("tileplan", *args, "--device", "mi300x", "--html", page, "--json").stdout
        browser.set_window_size(width, 900)
        browser.get(page.as_uri())
        assert browser.get_log("browser") == []
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        root = browser.find_element(By.TAG_NAME, "html")
        assert root.get_property("scrollWidth") == root.get_property("clientWidth")
        return json.loads(printed), lambda css: browser.find_elements(By.CSS_SELECTOR, css)

    return open_page


@pytest.mark.parametrize("width", [500, 1280])
def test_a_plan_is_drawn(show, width):
    plan, find = show("plan", models.FOLDER / "deepseek-v3", "--tp", 4, "--pp", 2, width=width)
    assert "is legal and fits" in find(".verdict")[0].text
    assert find("tr.planned td")[0].text == "tp 4, pp 2"
    for bar, group in zip(find("#memory .bar"), plan["memory"]["rank_groups"], strict=True):
        drawn = bar.find_element(By.CLASS_NAME, "cache").rect["width"] / bar.rect["width"]
        assert drawn == pytest.approx(int(group["free_bytes"]) / (192 << 30), abs=0.005)
    for plot, gemm in zip(find("svg"), plan["gemms"], strict=True):
        dots = [dot.rect for dot in plot.find_elements(By.TAG_NAME, "circle")]
        assert len(dots) == len(gemm["picks"])
        assert dots[0]["x"] < dots[-1]["x"]
        assert plot.rect["y"] < dots[-1]["y"] < dots[0]["y"] < plot.rect["y"] + plot.rect["height"]


def test_layouts_stand_side_by_side(show):
    search, find = show("layouts", models.FOLDER / "qwen3-235b-fp8", "--gpus", 32)
    assert len(find("#layouts > .scroll tbody tr")) == len(search["layouts"])
    assert len(find(".layout summary .bar")) == len(search["layouts"])
    assert "the smallest FP8 scale block" in find("#layouts ul")[0].text


def test_an_illegal_layout_shows_its_ways_out(show):
    _, find = show("plan", models.FOLDER / "qwen2.5-72b-awq", "--tp", 8)
    assert "is illegal" in find(".verdict.bad")[0].text
    assert any("29696" in item.text for item in find("li"))


def test_text_stays_text(show, tmp_path):
    folder = tmp_path / "\"'><img src=x onerror=alert(1)>&amp;é"
    shutil.copytree(models.FOLDER / "phi-4", folder)
    _, find = show("plan", folder)
    assert find("h1")[0].text == str(folder)
    assert find("img, script") == []


@pytest.mark.parametrize("width", [500, 1280])
def test_sizing_draws_a_line_for_each_device(show, width):
    goal = ["--input-tokens", 4000, "--output-tokens", 500, "--gpus", 16, "--tpot-ms", 50]
    sizing, find = show("size", models.FOLDER / "deepseek-v3", "--device=h200", *goal, width=width)
    assert [key.text for key in find("#frontier .keys span")] == ["h200", "mi300x"]
    assert len(find("#choices tbody tr")) == len(sizing["choices"])
    assert len(find("circle.point")) == len(sizing["frontier"])
    plot, limit = find("svg")[0].rect, find(".limit")[0].rect
    for line in find("svg g"):
        fast, *_, slow = (dot.rect for dot in line.find_elements(By.CLASS_NAME, "point"))
        assert plot["x"] < slow["x"] < fast["x"] < plot["x"] + plot["width"]
        assert plot["y"] < slow["y"] < fast["y"] < plot["y"] + plot["height"]
        ring = line.find_element(By.CLASS_NAME, "chosen").rect
        assert ring["x"] + ring["width"] > limit["x"]
    assert "vllm serve" in find("details[open] pre")[0].text
