// The whole page: who is asking, which collection, and the screen that the URL names.

/** @import { Problem } from "../../js/http.js" */
/** @import { Place, Role } from "../state/place.js" */
/** @import { Screen } from "./screens.js" */

import { currentParams, go, linkTo } from "../../js/router.js";
import { useEffect } from "../../vendor/preact-hooks.js";
import { Client } from "../api/client.js";
import { keys } from "../api/keys.js";
import { PictureScreen } from "../picture/screen.js";
import { useRoute } from "../state/data.js";
import { PlaceContext, ROLES } from "../state/place.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/h.js";
import { message, useTitle } from "../ui/layout.js";
import { Activity } from "./activity.js";
import { KeyDialog } from "./key-dialog.js";
import { Masthead } from "./masthead.js";
import { Notices } from "./notices.js";
import { SCREENS } from "./screens.js";

/** @param {{ returns: number }} props */
export function App({ returns }) {
  const params = currentParams();
  const { collection: name, asVisitor } = new Client();
  const caller = useRoute("GET /v1/me", {}, "nothing");
  const current = useRoute("GET C");
  const me = caller.data;
  const role = asVisitor ? "visitor" : (me?.role ?? "visitor");
  const may = (/** @type {Role} */ needed) => ROLES.indexOf(role) >= ROLES.indexOf(needed);
  const screen =
    SCREENS.find(({ view }) => view === params.get("view")) ?? /** @type {Screen} */ (SCREENS[0]);

  // A caller who may not see `default` starts in a collection that they may see.
  const first =
    !params.has("collection") && !me?.collections?.includes(name) && me?.collections?.[0];
  useEffect(() => {
    if (first)
      go(`?${new URLSearchParams([["collection", first], ...currentParams()])}`, { replace: true });
  }, [first]);

  const problem = (!me && caller.error) || (me && !first && !current.data && current.error);
  const place = me && current.data && { params, collection: current.data, may, returns };
  const content = problem
    ? h(Unavailable, { problem, name, retry: () => [caller, current].map((one) => one.reload()) })
    : place &&
      h(
        PlaceContext.Provider,
        { value: place, key: `${name} ${asVisitor}` },
        h(Content, { screen, place }),
      );
  return [
    h(Masthead, { me, may, section: screen.section, view: screen.view }),
    asVisitor && previewBar(),
    place && may("read") && h(Activity, { key: name, mayCancel: may("write") }),
    h("main", { tabindex: -1 }, content),
    h(Notices, {}),
    keys.asking && h(KeyDialog, { problem: keys.asking.problem }),
  ];
}

/** @param {{ screen: Screen, place: Place }} props */
function Content({ screen, place: { params, may, collection } }) {
  if (!may(screen.role)) {
    const text = `This screen needs a key with the role “${screen.role}”.`;
    return message(
      "h1",
      keys.current ? "Your key does not allow this" : "A key is needed",
      text,
      button(keys.current ? "Use another key" : "Enter a key", () => keys.ask(), "primary"),
    );
  }
  if (screen.view === null && params.has("image")) return h(PictureScreen, {});
  if (screen.title === undefined) return h(screen.component, {});
  const tabs = SCREENS.filter((other) => other.section === screen.section && may(other.role));
  return h(Headed, { screen, tabs, title: screen.title || collection.name });
}

/** @param {{ screen: Screen, tabs: Screen[], title: string }} props */
function Headed({ screen, tabs, title }) {
  useTitle(title);
  const links = tabs.map((tab) =>
    h(
      "a",
      { href: linkTo({ view: tab.view }), "aria-current": tab === screen ? "page" : undefined },
      tab.tab ?? tab.title,
    ),
  );
  return h(
    "div.page.stack",
    { class: screen.wide ? "wide" : undefined },
    h(
      "header.with-tabs",
      h("div", h("h1", title), h("p.muted", screen.about)),
      tabs.length > 1 && h("nav.tabs", { "aria-label": screen.section }, links),
    ),
    h(screen.component, {}),
  );
}

/** @param {{ problem: Problem, name: string, retry: () => unknown }} props */
function Unavailable({ problem, name, retry }) {
  const needsKey = problem.status === 401;
  const title = needsKey ? "A key is needed" : "This cannot be shown";
  useTitle(title);
  useEffect(() => {
    if (needsKey) keys.ask(problem);
  }, [needsKey]);
  if (needsKey) {
    const enter = button("Enter a key", () => keys.ask(problem), "primary");
    return message("h1", title, "You need one to see this collection.", enter);
  }
  const absent = `There is no collection named “${name}”. Choose one in the menu at the top.`;
  const home = h("a.button", { href: "./" }, "Go to the start");
  const text = problem.status === 404 ? absent : problem.message;
  return message("h1", title, text, button("Try again", retry, "primary"), home);
}

function previewBar() {
  return h(
    "aside.preview",
    { "aria-label": "Preview" },
    "You see this collection as a visitor does. ",
    h("a", { href: linkTo({ view: "publish", as: null }) }, "Leave the preview"),
  );
}
