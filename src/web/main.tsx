import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { ApiError } from "../api/client.ts";
import { Studio } from "./studio.tsx";
import { applyStoredTheme } from "./ui/theme-toggle.tsx";
import "./styles/index.css";

const queries = new QueryClient({
  defaultOptions: {
    // The service is often on this machine, so being offline doesn't matter.
    queries: {
      networkMode: "always",
      retry: (failures, error) => failures < 2 && !(error instanceof ApiError && error.status < 500),
    },
    mutations: { networkMode: "always" },
  },
});

applyStoredTheme();
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <BrowserRouter>
        <Studio />
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
