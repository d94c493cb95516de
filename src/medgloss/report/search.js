"use strict";
// Documents are only ever read from the page and hidden or shown. Nothing here writes mark-up.
(() => {
  const query = document.getElementById("query");
  if (!query) return;
  const kind = document.getElementById("kind");
  const found = document.getElementById("found");
  const more = document.getElementById("more");
  const PAGE = 20;

  const fold = (text) => text.toLowerCase().replace(/\s+/g, " ");
  const articles = [...document.querySelectorAll("#documents article")].map((element) => ({
    element,
    heading: fold(element.querySelector("header .ids").textContent),
    text: fold(element.querySelector(".medgloss-text").textContent),
    marks: [...element.querySelectorAll("mark")].map((mark) => {
      // The lines without a concept hold flags, cues and sections, which are not what a mention is about.
      const concepts = mark.dataset.details.split("\n").filter((line) => line.includes(" · "));
      const names = concepts.map((line) => fold(line.replace(/ · score [\d.]+$/, "")));
      const ids = names.map((name) => name.split(" · ").at(-1));
      return { mark, ids, about: [fold(mark.textContent), ...names].join("\n") };
    }),
  }));
  const conceptIds = new Set(articles.flatMap(({ marks }) => marks.flatMap(({ ids }) => ids)));
  let limit = PAGE;

  // Ranges over the places where the phrase stands, across the edges of marks.
  function ranges(root, phrase) {
    const pattern = new RegExp(phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/ /g, "\\s+"), "gi");
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    let node = walker.nextNode();
    let passed = 0;
    const place = (offset) => {
      while (offset > passed + node.length) {
        passed += node.length;
        node = walker.nextNode();
      }
      return [node, offset - passed];
    };
    return [...root.textContent.matchAll(pattern)].map((match) => {
      const range = new Range();
      range.setStart(...place(match.index));
      range.setEnd(...place(match.index + match[0].length));
      return range;
    });
  }

  function show() {
    const phrase = fold(query.value).trim();
    // An id finds its own concept, and not those whose ids start like it.
    const isAbout = conceptIds.has(phrase) ? ({ ids }) => ids.includes(phrase) : ({ about }) => about.includes(phrase);
    const isKind = ({ mark }) => !kind.value || mark.classList.contains(kind.value);
    const places = window.Highlight ? new Highlight() : null;
    let count = 0;
    for (const { element, heading, text, marks } of articles) {
      const hits = new Set(marks.filter(isAbout).filter(isKind));
      const matches = hits.size > 0 || (!kind.value && (text.includes(phrase) || heading.includes(phrase)));
      element.hidden = !matches || ++count > limit;
      if (element.hidden) continue;
      for (const each of marks) each.mark.classList.toggle("hit", Boolean(phrase || kind.value) && hits.has(each));
      if (places && phrase && !kind.value) {
        for (const range of ranges(element.querySelector(".medgloss-text"), phrase)) places.add(range);
      }
    }
    if (places) CSS.highlights.set("found", places);
    found.textContent = `${count.toLocaleString("en")} of ${articles.length.toLocaleString("en")} documents`;
    more.hidden = count <= limit;
  }

  function search() {
    limit = PAGE;
    show();
    const section = document.getElementById("documents");
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  }

  query.addEventListener("input", search);
  kind.addEventListener("change", search);
  more.addEventListener("click", () => {
    limit += 5 * PAGE;
    show();
  });
  for (const link of document.querySelectorAll("[data-search]")) {
    link.addEventListener("click", () => {
      query.value = link.dataset.search;
      kind.value = "";
      search();
    });
  }
  document.querySelector("search").hidden = false;
  show();
})();
