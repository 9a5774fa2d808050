import { useQuery } from "@tanstack/react-query";
import { Notice } from "../ui/states.tsx";

/** A frame doesn't tell that its address failed to load, so this asks an address beside it that builds nothing. */
export function UnreachablePreviews({ previewUrl }: { previewUrl: string }) {
  const { protocol, host, hostname } = new URL(previewUrl);
  const domain = host.slice(host.indexOf(".") + 1);
  const probe = useQuery({
    queryKey: ["previews-reachable", domain],
    queryFn: async () => {
      await fetch(`${protocol}//no--project.${domain}/`, { method: "HEAD", mode: "no-cors" });
      return true;
    },
    retry: 1,
    staleTime: "static",
  });
  if (!probe.isError) {
    return null;
  }
  return (
    <Notice tone="warn">
      <span className="grow">
        This browser can't reach previews, which are at <code>*.{domain}</code>.{" "}
        {hostname.endsWith(".localhost")
          ? "Safari may not find such addresses. Open the studio in Chrome, Edge or Firefox, on the machine that runs it."
          : "Whoever runs the service must point those names at it, with a certificate if they use https."}
      </span>
      <button type="button" className="button" onClick={() => location.reload()}>
        Try again
      </button>
    </Notice>
  );
}
