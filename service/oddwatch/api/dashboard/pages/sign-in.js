import { send } from "../api.js";
import { field, h } from "../dom.js";
import { sentence } from "../words.js";

export function signInPage(onSignedIn) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password", "data-first": true });
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    send("POST", "/session", { token: token.value }).then(onSignedIn, (error) => {
      problem.textContent = sentence(error.message);
      token.select();
    });
  };
  return h(
    "form.card.narrow.stack",
    { onsubmit },
    h("h1", {}, "Sign in"),
    h("p.soft", {}, "oddwatch learns what is normal on your cameras, and tells you what is not."),
    field("Token", token, [
      "The service said where its token is when it started: the file ",
      h("code", {}, "token"),
      " in its data folder, unless you set ",
      h("code", {}, "ODDWATCH_TOKEN"),
      ".",
    ]),
    problem,
    h("button.primary", {}, "Sign in"),
  );
}
