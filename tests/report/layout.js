// What is wrong with a page's layout: small, clipped or overlapping text.
() => {
  const faults = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const owner = walker.currentNode.parentElement;
    if (!walker.currentNode.data.trim() || !owner.checkVisibility() || owner.tagName === "title") continue;
    const size = parseFloat(getComputedStyle(owner).fontSize) * (owner.getScreenCTM?.().a ?? 1);
    if (size < 10.99) faults.push(`${size.toFixed(1)} px: ${owner.textContent}`);
  }
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const boxes = [...svg.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
    boxes.forEach(([words, box], at) => {
      const outside = Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
      if (box.width && (outside > 2 || words.endsWith("…"))) faults.push(`clipped: ${words}`);
      for (const [others, other] of boxes.slice(0, at)) {
        const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
        const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
        if (across > 2 && down > 0.3 * box.height) faults.push(`overlap: ${words} / ${others}`);
      }
    });
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  return faults;
}
