import type { ComponentProps } from "react";
import { cn } from "@/lib/cn";
import { styled } from "@/lib/styled";

export function Table({ className, ...props }: ComponentProps<"table">) {
  return (
    <div className="relative w-full overflow-x-auto contain-inline-size">
      <table className={cn("w-full caption-bottom text-sm", className)} {...props} />
    </div>
  );
}

export const TableHeader = styled("thead", "border-b");
export const TableBody = styled("tbody", "divide-y");
export const TableFooter = styled("tfoot", "border-t bg-muted/50 font-medium");
export const TableRow = styled("tr", "hover:bg-muted/50 data-[state=selected]:bg-muted");
export const TableHead = styled(
  "th",
  "h-10 whitespace-nowrap px-3 text-left font-medium text-muted-foreground",
);
export const TableCell = styled("td", "p-3");
export const TableCaption = styled("caption", "mt-3 text-muted-foreground");
