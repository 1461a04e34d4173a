"""The page in real Chromium: live from a proxy, and as one file."""

from contextlib import asynccontextmanager

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

from seekmend.core.profiles import OFFICIAL
from seekmend.launch.showcase import fill
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings
from seekmend.reports.page import standalone
from seekmend.testing import Reply
from tests.page.events import HOSTILE, session
from tests.support import need_program

expect.set_options(timeout=20_000)


@pytest.fixture
async def page():
    """A tab, which notes its requests. A script error or a breach of policy fails the test."""
    program = need_program("chromium", "chromium-browser", "google-chrome")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        tab = await browser.new_page()
        tab.requested, faults = [], []
        tab.on("request", lambda request: tab.requested.append(request))
        tab.on("pageerror", faults.append)
        tab.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        yield tab
        await browser.close()
    assert not faults


@pytest.fixture
def proxy(fake_deepseek):
    @asynccontextmanager
    async def running(**settings):
        chosen = {"upstream": fake_deepseek.url, "profile": OFFICIAL, "port": 0} | settings
        async with serving(ProxySettings(state="memory", **chosen)) as served:
            yield served.url

    return running


@pytest.fixture
async def saved(page, tmp_path):
    path = tmp_path / "page.html"
    path.write_text(standalone(iter(session()), covers=HOSTILE), encoding="utf-8")
    await page.goto(path.as_uri())
    return page


async def ask(url, *, tool="read", model="deepseek-flash", key="sk-PRIVATE"):
    body = {
        "model": model,
        "messages": [{"role": "user", "content": "PRIVATE prompt"}],
        "tools": [{"type": "function", "function": {"name": tool}}],
    }
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as client:
        await (await client.post(f"{url}/v1/chat/completions", json=body)).read()


def figure(page, title):
    return page.locator("#tiles > div", has=page.get_by_text(title, exact=True)).locator(".figure")


async def downloaded(page):
    async with page.expect_download() as started:
        await page.get_by_role("button", name="Download report").press("Enter")
    return (await (await started.value).path()).read_text(encoding="utf-8")


async def test_live_traffic_appears_as_text_and_without_secrets(page, proxy, fake_deepseek):
    fake_deepseek.script = [Reply("PRIVATE answer", "PRIVATE reasoning")]
    async with proxy() as url:
        await page.goto(url)
        await expect(page.locator("#empty")).to_contain_text(url)
        await ask(url, tool=HOSTILE)
        await expect(page.locator("#findings .subject")).to_have_text(HOSTILE)
        await ask(url, model=HOSTILE)
        await expect(figure(page, "Failed")).to_have_text("1")
        await expect(page.locator("#models")).to_contain_text(HOSTILE)
        report = await downloaded(page)
        polled = await (await page.request.get(f"{url}/seekmend/view.json")).text()
    assert await page.title() == "seekmend"
    assert await page.locator("img").count() == 0
    assert "TOOL_NAME_INVALID" in report
    assert "onerror" not in report
    assert "PRIVATE" not in await page.content() + report + polled
    assert all(request.url.startswith(url) for request in page.requested)


async def test_the_token_leaves_the_address_and_goes_in_a_header(page, proxy):
    token = "a-long-enough-access-token"
    async with proxy(access_token=token) as url:
        assert (await page.goto(url)).status == 401
        await ask(url)
        await page.goto(f"{url}/?token={token}")
        await expect(figure(page, "Requests")).to_have_text("1")
        assert "# seekmend report" in await downloaded(page)
    assert page.url == f"{url}/"
    assert not any(token in request.url for request in page.requested[2:])


async def test_it_says_when_the_proxy_is_gone_and_follows_a_restart(page, proxy):
    async with proxy() as url:
        await ask(url)
        await page.goto(url)
        await expect(figure(page, "Failed")).to_have_text("0")
    await expect(page.get_by_role("status")).to_contain_text("not reachable")
    async with proxy(port=int(url.rpartition(":")[2])):
        await ask(url, model="unknown")
        await expect(figure(page, "Failed")).to_have_text("1")
        await expect(page.locator("#findings")).to_contain_text("MODEL_UNKNOWN")
        await expect(page.get_by_role("status")).to_have_text("Live")


async def test_the_showcase_by_keyboard_through_an_update(page, proxy, fake_deepseek):
    async with proxy() as url:
        await fill(url, fake_deepseek, pace=0)
        await page.goto(url)
        await expect(page.locator("#list button")).to_have_count(4)
        await expect(page.locator("#chart .mark.break")).to_have_count(2)
        await expect(figure(page, "Failed")).to_have_text("2")
        for _ in ("download", "order", "list"):
            await page.keyboard.press("Tab")
        await page.keyboard.press("ArrowDown")
        await expect(page.locator("#findings")).to_contain_text("DSML_CALL_RECOVERED")
        for key in ("Tab", "Home", "ArrowRight"):
            await page.keyboard.press(key)
        await expect(page.locator(".readout")).to_contain_text("Turn 2 ")
        await ask(url)
        await expect(page.locator("#list button")).to_have_count(5)
        await expect(page.get_by_role("slider")).to_be_focused()
        await expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "2")


async def test_the_file_stands_alone(saved):
    await expect(figure(saved, "Estimated cost")).to_have_text("$0.6763")
    await expect(figure(saved, "Lost to cache breaks")).to_have_text("$0.2552")
    await expect(saved.locator("#tiles")).to_contain_text("1 request with no price")
    await expect(saved.locator("#covers")).to_have_text(HOSTILE)
    await expect(saved.locator(".readout")).to_contain_text("200,000 lost to a break")
    await saved.get_by_text("Every turn as a table").click()
    await expect(saved.locator("#turn-table tbody tr")).to_have_count(4)
    await saved.locator("#list button").first.click()
    await expect(saved.locator("#summary")).to_contain_text(HOSTILE)
    await saved.get_by_role("button", name="c0ffee00, turn 1").click()
    await expect(saved.get_by_role("slider")).to_have_attribute("aria-valuenow", "1")
    assert "CACHE_SYSTEM_CHANGED" in await downloaded(saved)
    assert len(saved.requested) == 1


async def test_narrow_and_dark(saved):
    await saved.set_viewport_size({"width": 320, "height": 700})
    assert await saved.evaluate("document.documentElement.scrollWidth") == 320
    for scheme, colour in (("light", "rgb(245, 246, 249)"), ("dark", "rgb(14, 17, 23)")):
        await saved.emulate_media(color_scheme=scheme)
        await expect(saved.locator("body")).to_have_css("background-color", colour)
