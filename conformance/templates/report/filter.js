const form = document.getElementById("filter");
const checks = [...document.querySelectorAll(".check")];

// A clause's id must match whole, or TASK-1 would also find TASK-10.
const has = (terms, word) => (/^(hidden-by:)?[a-z]+-\d+$/.test(word) ? terms.split(" ") : terms).includes(word);

function filter() {
  const verdicts = new FormData(form).getAll("verdict");
  const words = form.query.value.toLowerCase().split(" ").filter(Boolean);
  for (const check of checks) {
    const terms = check.dataset.terms.toLowerCase();
    check.hidden = !verdicts.includes(check.dataset.verdict) || !words.every((word) => has(terms, word));
  }
  form.shown.value = `${checks.filter((check) => !check.hidden).length} of ${checks.length}`;
}

for (const link of document.querySelectorAll('a[href="#checks"]')) {
  link.addEventListener("click", () => {
    const { query = "", verdict } = link.dataset;
    form.query.value = query;
    for (const box of form.verdict) box.checked = !verdict || box.value === verdict;
    filter();
  });
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
filter();
