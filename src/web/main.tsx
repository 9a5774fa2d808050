import { QueryCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { ApiError } from "../api/client.ts";
import { hasStatus } from "./api.ts";
import { Studio } from "./studio.tsx";
import { applyStoredTheme } from "./ui/theme-toggle.tsx";
import "./styles/index.css";

const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    // The session has ended. Asking about the service again brings up the sign-in form.
    onError(error, { queryKey }) {
      if (hasStatus(error, 401) && queryKey[0] !== "service") {
        void queries.invalidateQueries({ queryKey: ["service"] }, { cancelRefetch: false });
      }
    },
  }),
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
