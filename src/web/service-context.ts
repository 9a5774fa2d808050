import { createContext, use } from "react";
import type { ServiceInfo } from "../api/client.ts";

export const ServiceContext = createContext<ServiceInfo | undefined>(undefined);

export function useService(): ServiceInfo {
  const service = use(ServiceContext);
  if (!service) {
    throw new Error("useService was called outside the signed-in studio.");
  }
  return service;
}
