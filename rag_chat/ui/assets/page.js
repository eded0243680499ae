// What Streamlit has no call for. Every listener is on the document, so that it outlives reruns.
if (!window.ragChatListening) {
  window.ragChatListening = true;
  const find = (selector) => document.querySelector(selector);
  const QUESTION = '[data-testid="stChatInputTextArea"]';
  const LEAVES_SIDEBAR = '.st-key-chats button, .st-key-new-chat button, [data-testid="stSidebarNavLink"]';

  document.addEventListener("click", async ({ target }) => {
    const { press, copy } = target.dataset ?? {};
    if (press) find(`.st-key-${press} button`)?.click();
    if (target.closest(LEAVES_SIDEBAR) && matchMedia("(max-width: 767px)").matches) {
      find('[data-testid="stSidebarCollapseButton"] button')?.click(); // on a phone it covers the page
    }
    if (copy) {
      await navigator.clipboard.writeText(decodeURIComponent(copy));
      target.classList.add("rc-copied");
      setTimeout(() => target.classList.remove("rc-copied"), 1500);
    }
  });

  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey;
    if (event.key === "/" && !modified && !event.target.closest('input, textarea, [role="dialog"]') && find(QUESTION)) {
      event.preventDefault();
      find(QUESTION).focus();
    }
  });

  // Streamlit follows an answer only from the bottom of the page, so a new question goes there first.
  const follow = ({ type, key, shiftKey, target }) => {
    const entered = type === "keydown" && key === "Enter" && !shiftKey && target.matches(QUESTION);
    if (entered || (type === "click" && target.closest('[data-testid="stChatInputSubmitButton"]'))) {
      const page = find('[data-testid="stAppScrollToBottomContainer"]');
      page?.scrollTo(0, page.scrollHeight);
    }
  };
  for (const type of ["keydown", "click"]) document.addEventListener(type, follow, true);

  const showHighlight = ({ target }) => {
    const frame = target.closest?.('[class*="st-key-page-at-"]');
    if (!frame) return;
    const percent = frame.className.match(/page-at-(\d+)/)[1];
    const top = (target.clientHeight * percent) / 100;
    frame.scrollTop = top < frame.clientHeight * 0.8 ? 0 : top - frame.clientHeight / 2;
  };
  document.addEventListener("load", showHighlight, true);
}
