import { useQuery } from "@tanstack/react-query";
import { Route, Routes } from "react-router";
import { api, hasStatus } from "./api.ts";
import { Home } from "./home/home.tsx";
import { ProjectScreen } from "./project/project-screen.tsx";
import { ServiceContext } from "./service-context.ts";
import { SignIn } from "./sign-in.tsx";
import { Loaded } from "./ui/states.tsx";

export function Studio() {
  const service = useQuery({
    queryKey: ["service"],
    queryFn: () => api.service(),
    refetchOnWindowFocus: false,
  });
  if (hasStatus(service.error, 401)) {
    return <SignIn hadSession={service.data !== undefined} />;
  }
  return (
    <Loaded query={service}>
      {(info) => (
        <ServiceContext value={info}>
          <Routes>
            <Route path="/projects/:id/:pane?" element={<ProjectScreen />} />
            <Route path="*" element={<Home />} />
          </Routes>
        </ServiceContext>
      )}
    </Loaded>
  );
}
