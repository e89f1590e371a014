"""Paper and narrow windows."""

import pandas as pd
import pytest

from tests.report.support import overflow

PAGES = ("index.html", "sessions/spikes/report.html")
PAPER = 703  # pixels between the margins of A4

# Tick labels that run into the next one, or out of their plot.
BAD_TICKS = """[...document.querySelectorAll('.js-plotly-plot')].flatMap(plot =>
  ['.xtick text', '.ytick text'].flatMap(kind => {
    const frame = plot.getBoundingClientRect(), ticks = [...plot.querySelectorAll(kind)];
    const boxes = ticks.map(tick => tick.getBoundingClientRect());
    const meet = (a, b) => b && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
      && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    const slanted = tick => /rotate\\(-?(30|45)/.test(tick.getAttribute('transform'));
    return ticks.filter((tick, n) => (!slanted(tick) && meet(boxes[n], boxes[n + 1]))
      || boxes[n].right > frame.right + 1 || boxes[n].left < frame.left - 1);
  })).map(tick => tick.textContent)"""


@pytest.mark.parametrize("name", PAGES)
def test_a_phone_needs_no_sideways_scrolling_and_no_ticks_collide(visit, out, name):
    page = visit(out / name, width=380)
    assert overflow(page) <= 0
    assert page.evaluate(BAD_TICKS) == []


@pytest.mark.parametrize("name", PAGES)
def test_paper_holds_every_row_and_the_whole_of_every_plot(visit, out, name):
    page = visit(out / name)
    page.evaluate("""addEventListener('beforeprint', () => window.printed =
        [...document.querySelectorAll('.main-svg')].map(svg => svg.width.baseVal.value))""")
    page.pdf(format="A4")
    widths = page.evaluate("printed")
    assert widths and max(widths) <= PAPER

    page.emulate_media(media="print")
    hidden = "boxes => boxes.map(box => box.scrollHeight - box.clientHeight)"
    assert max(page.locator(".scroll").evaluate_all(hidden)) == 0
    table = "summary.csv" if name == "index.html" else "sessions/spikes/lagged/edges.csv"
    rows = page.locator("#sessions, .edges").first.locator("tbody tr:visible")
    assert rows.count() == len(pd.read_csv(out / table))


def test_printing_leaves_a_pair_s_plots_as_they_are(page):
    widths = "[...document.querySelectorAll('.pair .js-plotly-plot')].map(x => x.layout.width)"
    page.evaluate(f"addEventListener('beforeprint', () => window.printed = {widths})")
    before = page.evaluate(widths)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert before and page.evaluate("printed") == before


def test_on_a_phone_a_row_s_evidence_comes_into_view(visit, out):
    page = visit(out / PAGES[1], width=420)
    page.locator("tr[data-pair] td").first.click()
    box = page.locator(".pair[data-floating]").bounding_box()
    assert box["y"] > 0 and box["y"] + box["height"] < page.viewport_size["height"]
