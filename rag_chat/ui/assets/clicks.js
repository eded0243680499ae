// Citation markers and Copy are plain buttons inside text, so one listener serves them all.
window.ragChatClicks ??= document.addEventListener("click", async ({ target }) => {
  const { press, copy } = target.dataset ?? {};
  if (press) document.querySelector(`.st-key-${press} button`)?.click();
  if (copy) {
    await navigator.clipboard.writeText(copy);
    target.classList.add("rc-copied");
    setTimeout(() => target.classList.remove("rc-copied"), 1500);
  }
}) ?? true;
