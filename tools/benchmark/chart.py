"""Draws the results of `tools/dev compare --json` as an SVG bar chart."""

import argparse
import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

WIDTH = 720
MARGIN = 16
NAME_WIDTH = 160
BAR_WIDTH = 410
ROW_HEIGHT = 22
OUR_COLOUR, PEER_COLOUR, INK, FAINT_INK = "#1f6feb", "#9aa4b1", "#1f2328", "#59636e"


def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: Any) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    ElementTree.SubElement(parent, tag, named).text = text


def draw_workload(svg: ElementTree.Element, top: int, workload: Any, loaders: Any) -> int:
    """Returns where the next one may begin."""
    rates = {key: result["images_per_second"] for key, result in workload["results"].items()}
    add(svg, "text", workload["title"], x=MARGIN, y=top + 15, font_size=15, font_weight="bold")
    left = MARGIN + NAME_WIDTH
    for key in sorted(rates, key=rates.__getitem__, reverse=True):
        top += ROW_HEIGHT
        ours = loaders[key]["ours"]
        length = round(BAR_WIDTH * rates[key] / max(rates.values()), 1)
        label = f"{rates[key]:,.0f}"
        if not ours and "loaderd" in rates:
            label += f" (loaderd is {rates['loaderd'] / rates[key]:.1f}x)"
        add(svg, "text", loaders[key]["name"], x=left - 8, y=top + 15, text_anchor="end")
        colour = OUR_COLOUR if ours else PEER_COLOUR
        add(svg, "rect", x=left, y=top + 3, width=length, height=16, rx=2, fill=colour)
        add(svg, "text", label, x=left + length + 6, y=top + 15)
    return top + ROW_HEIGHT + MARGIN


def draw(report: Any, keys: list[str]) -> ElementTree.Element:
    svg = ElementTree.Element(
        "svg",
        {"font-family": "sans-serif", "font-size": "12", "fill": INK},
        xmlns="http://www.w3.org/2000/svg",
    )
    caption = f"Images a second on {report['cores']} cores of {report['cpu']}"
    add(svg, "title", caption)
    # Its own ground, so that it reads the same on a dark page.
    add(svg, "rect", width="100%", height="100%", rx=6, fill="white")
    top = MARGIN
    for key in keys:
        top = draw_workload(svg, top, report["workloads"][key], report["loaders"])
    add(svg, "text", caption, x=MARGIN, y=top + 8, fill=FAINT_INK)
    height = top + 8 + MARGIN
    svg.attrib.update(width=str(WIDTH), height=str(height), viewBox=f"0 0 {WIDTH} {height}")
    return svg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    parser.add_argument("--workloads", nargs="+", help="all by default")
    given = parser.parse_args()
    report = json.loads(given.json.read_text())
    keys = given.workloads or list(report["workloads"])
    if not set(keys) <= set(report["workloads"]):
        parser.error(f"the workloads in {given.json} are {', '.join(report['workloads'])}")
    svg = draw(report, keys)
    ElementTree.indent(svg)
    given.svg.write_text(ElementTree.tostring(svg, encoding="unicode") + "\n")


if __name__ == "__main__":
    main()
