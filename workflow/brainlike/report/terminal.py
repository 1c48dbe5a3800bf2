"""Extract the conclusion of a report for the terminal. Planning imports this module."""

import html
import re
from collections import Counter
from pathlib import Path
from textwrap import fill


def extract_conclusion(page: Path) -> str:
    """Return the bold notices and the answer in page order, or else the counts of the verdicts."""
    text = page.read_text("utf-8")
    matches = re.findall(r'<p class="notice"><b>(.*?)</b>|class="answer">(.*?)</p>', text, re.S)
    paragraphs = [notice or answer for notice, answer in matches]
    if not any(answer for _, answer in matches):
        verdicts = Counter(re.findall(r'<span class="verdict [\w-]+">(.*?)</span>', text))
        counts = ", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common())
        paragraphs.append(f"Verdicts: {counts}.")
    return "\n".join(fill(html.unescape(paragraph), 100) for paragraph in paragraphs)
