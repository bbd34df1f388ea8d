function textOf(offer, kind) {
  if (kind === "report") return offer.querySelector("code").textContent;
  const parts = [offer.querySelector(".head"), document.getElementById("prelude"), offer.querySelector(".steps")];
  return parts.map((part) => part.content.textContent).join("");
}

async function take(offer, { copy, save }) {
  if (copy) {
    await navigator.clipboard.writeText(textOf(offer, copy));
    return "Copied.";
  }
  const href = URL.createObjectURL(new Blob([textOf(offer, "script")], { type: "text/x-shellscript" }));
  Object.assign(document.createElement("a"), { href, download: save }).click();
  return `Run it with: NAIVE_API_KEY=… bash ${save} URL`;
}

for (const button of document.querySelectorAll(".offer button")) {
  const offer = button.closest(".offer");
  button.parentElement.hidden = false;
  button.addEventListener("click", async () => {
    const refusal = () => "This browser keeps the clipboard from the page.";
    offer.querySelector("output").value = await take(offer, button.dataset).catch(refusal);
  });
}

// An answer scrolls in its box, so the box opens at the offending field.
function reveal(event) {
  for (const mark of event.target.querySelectorAll("[open] mark")) {
    mark.parentElement.scrollTop = mark.offsetTop - mark.parentElement.clientHeight / 2;
  }
}
document.addEventListener("toggle", reveal, true);
reveal({ target: document });
