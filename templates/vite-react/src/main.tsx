import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import App from "./App";
import { DefaultRouter, isNestedRouterError } from "./scaffold/default-router";
import "./scaffold/styles.css";

const root = createRoot(document.getElementById("root") as HTMLElement, {
  onCaughtError(error) {
    if (!isNestedRouterError(error)) {
      console.error(error);
    }
  },
});

root.render(
  <StrictMode>
    <DefaultRouter>
      <App />
    </DefaultRouter>
  </StrictMode>,
);
