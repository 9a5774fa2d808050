import type { Metadata } from "next";
import type { ReactNode } from "react";
import "@/scaffold/styles.css";

export const metadata: Metadata = { title: "App", icons: "/favicon.svg" };

// Without this, a page that reads the database would keep the rows that it saw during the build.
export const dynamic = "force-dynamic";

export default function RootLayout({ children }: { children: ReactNode }) {
  return (
    <html lang="en" suppressHydrationWarning>
      <body>{children}</body>
    </html>
  );
}
