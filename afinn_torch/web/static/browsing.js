// The other pages open inside this one, so that the result outlives a visit without being stored anywhere.
export function keepResultWhileBrowsing() {
  const home = document.querySelector("#page");
  const away = document.querySelector("#away");
  const tabs = [...document.querySelectorAll("nav a")];
  const homeTitle = document.title;

  async function display(path) {
    let title = homeTitle;
    away.replaceChildren();
    if (path !== "/") {
      const text = await fetch(path).then((response) => response.text(), () => "");
      if (location.pathname !== path) return;
      const page = new DOMParser().parseFromString(text, "text/html");
      away.replaceChildren(...(page.querySelector("#page")?.childNodes ?? ["The server did not give this page."]));
      title = page.title;
    }
    home.hidden = path !== "/";
    document.title = title;
    for (const tab of tabs) tab.ariaCurrent = tab.pathname === path ? "page" : null;
  }

  function visit(path) {
    if (path === location.pathname) return;
    history.pushState(null, "", path);
    display(path);
  }

  addEventListener("popstate", () => display(location.pathname));
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!tabs.some((tab) => tab.href === link?.href) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(link.pathname);
  });
  return visit;
}
