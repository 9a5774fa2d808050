// A model-written app of 12 files, in the way that models write shadcn/ui from habit.

const sql = `create table public.expenses (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null default auth.uid() references auth.users on delete cascade,
  title text not null check (length(title) between 1 and 80),
  amount numeric(10, 2) not null check (amount > 0),
  category text not null check (category in ('food', 'travel', 'home')),
  spent_on date not null default current_date,
  repeats boolean not null default false
);
create index on public.expenses (user_id);
alter table public.expenses enable row level security;
grant select, insert, update, delete on public.expenses to authenticated;
create policy "Own expenses" on public.expenses for all to authenticated
  using (user_id = (select auth.uid())) with check (user_id = (select auth.uid()));`;

const files = {
  "src/index.css": `@import "tailwindcss";
@import "@fontsource-variable/space-grotesk";

@theme {
  --font-sans: "Space Grotesk Variable", sans-serif;
}

:root {
  --primary: oklch(0.48 0.12 165);
  --ring: oklch(0.48 0.12 165);
}
`,
  "src/hooks/use-session.ts": `import type { Session } from "@supabase/supabase-js";
import { useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export function useSession() {
  const [session, setSession] = useState<Session | null | undefined>(undefined);
  useEffect(() => {
    const { data } = supabase.auth.onAuthStateChange((_event, next) => setSession(next));
    return () => data.subscription.unsubscribe();
  }, []);
  return session;
}
`,
  "src/hooks/use-expenses.ts": `import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { toast } from "sonner";
import type { Database } from "@/lib/database.types";
import { supabase } from "@/lib/supabase";

type Table = Database["public"]["Tables"]["expenses"];
export type Expense = Table["Row"];
export const CATEGORIES = ["food", "travel", "home"] as const;

export function useExpenses() {
  return useQuery({
    queryKey: ["expenses"],
    queryFn: async () => (await supabase.from("expenses").select().gte("spent_on", new Date().getFullYear() + "-01-01").order("spent_on").throwOnError()).data,
  });
}

function useChange<Input>(change: (input: Input) => PromiseLike<unknown>, message: string) {
  const client = useQueryClient();
  return useMutation({
    mutationFn: async (input: Input) => change(input),
    onSuccess: () => {
      toast.success(message);
      return client.invalidateQueries({ queryKey: ["expenses"] });
    },
    onError: (error) => toast.error(error.message),
  });
}

export const useAddExpense = () =>
  useChange((row: Table["Insert"]) => supabase.from("expenses").insert(row).throwOnError(), "Expense added");
export const useDeleteExpense = () =>
  useChange((id: string) => supabase.from("expenses").delete().eq("id", id).throwOnError(), "Expense deleted");
`,
  "src/pages/SignIn.tsx": `import { type FormEvent, useState } from "react";
import { Alert, AlertDescription, AlertTitle } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Card, CardContent, CardDescription, CardHeader, CardTitle } from "@/components/ui/card";
import { Input } from "@/components/ui/input";
import { Label } from "@/components/ui/label";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { supabase } from "@/lib/supabase";

const MODES = { in: "Sign in", up: "Create account" };

export default function SignIn() {
  const [error, setError] = useState("");
  async function submit(event: FormEvent<HTMLFormElement>, mode: string) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const login = { email: String(form.get("email")), password: String(form.get("password")) };
    const result = await (mode === "up" ? supabase.auth.signUp(login) : supabase.auth.signInWithPassword(login));
    setError(result.error?.message ?? "");
  }
  return (
    <main className="grid min-h-svh place-items-center p-4">
      <Card className="w-full max-w-sm">
        <CardHeader>
          <CardTitle>Pocket</CardTitle>
          <CardDescription>See where the money goes.</CardDescription>
        </CardHeader>
        <CardContent className="space-y-4">
          <Tabs defaultValue="in">
            <TabsList className="grid w-full grid-cols-2">
              {Object.entries(MODES).map(([mode, label]) => <TabsTrigger key={mode} value={mode}>{label}</TabsTrigger>)}
            </TabsList>
            {Object.entries(MODES).map(([mode, label]) => (
              <TabsContent key={mode} value={mode}>
                <form className="grid gap-3" onSubmit={(event) => submit(event, mode)}>
                  <Label htmlFor="email">Email</Label>
                  <Input id="email" name="email" type="email" required />
                  <Label htmlFor="password">Password</Label>
                  <Input id="password" name="password" type="password" minLength={6} required />
                  <Button type="submit">{label}</Button>
                </form>
              </TabsContent>
            ))}
          </Tabs>
          {error && <Alert variant="destructive"><AlertTitle>That didn't work</AlertTitle><AlertDescription>{error}</AlertDescription></Alert>}
        </CardContent>
      </Card>
    </main>
  );
}
`,
  "src/components/AppSidebar.tsx": `import { ChartColumn, ChevronsUpDown, LogOut, Receipt } from "lucide-react";
import { Link, useLocation } from "react-router";
import { Avatar, AvatarFallback } from "@/components/ui/avatar";
import { DropdownMenu, DropdownMenuContent, DropdownMenuItem, DropdownMenuLabel, DropdownMenuSeparator, DropdownMenuTrigger } from "@/components/ui/dropdown-menu";
import { Sidebar, SidebarContent, SidebarFooter, SidebarGroup, SidebarGroupContent, SidebarGroupLabel, SidebarHeader, SidebarMenu, SidebarMenuButton, SidebarMenuItem, SidebarRail } from "@/components/ui/sidebar";
import { supabase } from "@/lib/supabase";

const items = [
  { title: "Expenses", url: "/", icon: Receipt },
  { title: "Reports", url: "/reports", icon: ChartColumn },
];

export function AppSidebar({ email }: { email: string }) {
  const { pathname } = useLocation();
  return (
    <Sidebar collapsible="icon">
      <SidebarHeader className="font-semibold">Pocket</SidebarHeader>
      <SidebarContent>
        <SidebarGroup>
          <SidebarGroupLabel>Money</SidebarGroupLabel>
          <SidebarGroupContent>
            <SidebarMenu>
              {items.map((item) => (
                <SidebarMenuItem key={item.url}>
                  <SidebarMenuButton asChild isActive={pathname === item.url} tooltip={item.title}>
                    <Link to={item.url}><item.icon /><span>{item.title}</span></Link>
                  </SidebarMenuButton>
                </SidebarMenuItem>
              ))}
            </SidebarMenu>
          </SidebarGroupContent>
        </SidebarGroup>
      </SidebarContent>
      <SidebarFooter>
        <DropdownMenu>
          <DropdownMenuTrigger asChild>
            <SidebarMenuButton size="lg">
              <Avatar className="size-8"><AvatarFallback>{email[0]?.toUpperCase()}</AvatarFallback></Avatar>
              <span className="truncate">{email}</span>
              <ChevronsUpDown className="ml-auto" />
            </SidebarMenuButton>
          </DropdownMenuTrigger>
          <DropdownMenuContent side="top" align="start">
            <DropdownMenuLabel>Account</DropdownMenuLabel>
            <DropdownMenuSeparator />
            <DropdownMenuItem onClick={() => supabase.auth.signOut()}><LogOut /> Sign out</DropdownMenuItem>
          </DropdownMenuContent>
        </DropdownMenu>
      </SidebarFooter>
      <SidebarRail />
    </Sidebar>
  );
}
`,
  "src/components/ExpenseDialog.tsx": `import { zodResolver } from "@hookform/resolvers/zod";
import { format } from "date-fns";
import { CalendarIcon, Plus } from "lucide-react";
import { useState } from "react";
import { useForm } from "react-hook-form";
import { z } from "zod";
import { Button } from "@/components/ui/button";
import { Calendar } from "@/components/ui/calendar";
import { Dialog, DialogClose, DialogContent, DialogDescription, DialogFooter, DialogHeader, DialogTitle, DialogTrigger } from "@/components/ui/dialog";
import { Form, FormControl, FormField, FormItem, FormLabel, FormMessage } from "@/components/ui/form";
import { Input } from "@/components/ui/input";
import { Popover, PopoverContent, PopoverTrigger } from "@/components/ui/popover";
import { Select, SelectContent, SelectItem, SelectTrigger, SelectValue } from "@/components/ui/select";
import { Switch } from "@/components/ui/switch";
import { CATEGORIES, useAddExpense } from "@/hooks/use-expenses";

const schema = z.object({
  title: z.string().min(1, "Say what it was for").max(80),
  amount: z.string().refine((text) => Number(text) > 0, "Enter an amount"),
  category: z.enum(CATEGORIES, "Choose a category"),
  day: z.date(),
  repeats: z.boolean(),
});

export function ExpenseDialog() {
  const [open, setOpen] = useState(false);
  const add = useAddExpense();
  const form = useForm<z.infer<typeof schema>>({
    resolver: zodResolver(schema),
    defaultValues: { title: "", amount: "", day: new Date(), repeats: false },
  });
  const submit = form.handleSubmit(({ day, amount, ...rest }) =>
    add.mutate({ ...rest, amount: Number(amount), spent_on: format(day, "yyyy-MM-dd") }, { onSuccess: () => { form.reset(); setOpen(false); } }),
  );
  return (
    <Dialog open={open} onOpenChange={setOpen}>
      <DialogTrigger asChild><Button><Plus /> Add expense</Button></DialogTrigger>
      <DialogContent className="sm:max-w-md">
        <DialogHeader>
          <DialogTitle>New expense</DialogTitle>
          <DialogDescription>Only you can see it.</DialogDescription>
        </DialogHeader>
        <Form {...form}>
          <form onSubmit={submit} className="space-y-4">
            <FormField control={form.control} name="title" render={({ field }) => (
              <FormItem><FormLabel>Title</FormLabel><FormControl><Input {...field} /></FormControl><FormMessage /></FormItem>
            )} />
            <FormField control={form.control} name="amount" render={({ field }) => (
              <FormItem><FormLabel>Amount</FormLabel><FormControl><Input type="number" step="0.01" {...field} /></FormControl><FormMessage /></FormItem>
            )} />
            <FormField control={form.control} name="category" render={({ field }) => (
              <FormItem>
                <FormLabel>Category</FormLabel>
                <Select onValueChange={field.onChange} defaultValue={field.value}>
                  <FormControl><SelectTrigger className="w-full"><SelectValue placeholder="Choose one" /></SelectTrigger></FormControl>
                  <SelectContent>{CATEGORIES.map((name) => <SelectItem key={name} value={name}>{name}</SelectItem>)}</SelectContent>
                </Select>
                <FormMessage />
              </FormItem>
            )} />
            <FormField control={form.control} name="day" render={({ field }) => (
              <FormItem className="flex flex-col">
                <FormLabel>Date</FormLabel>
                <Popover>
                  <PopoverTrigger asChild>
                    <FormControl><Button variant="outline" className="justify-between font-normal">{field.value ? format(field.value, "PPP") : "Pick a date"}<CalendarIcon /></Button></FormControl>
                  </PopoverTrigger>
                  <PopoverContent className="w-auto p-0" align="start">
                    <Calendar mode="single" selected={field.value} onSelect={field.onChange} initialFocus />
                  </PopoverContent>
                </Popover>
                <FormMessage />
              </FormItem>
            )} />
            <FormField control={form.control} name="repeats" render={({ field }) => (
              <FormItem className="flex items-center justify-between"><FormLabel>Every month</FormLabel><FormControl><Switch checked={field.value} onCheckedChange={field.onChange} /></FormControl></FormItem>
            )} />
            <DialogFooter>
              <DialogClose asChild><Button type="button" variant="outline">Cancel</Button></DialogClose>
              <Button type="submit" disabled={add.isPending}>Save</Button>
            </DialogFooter>
          </form>
        </Form>
      </DialogContent>
    </Dialog>
  );
}
`,
  "src/components/DeleteExpense.tsx": `import { Trash2 } from "lucide-react";
import { AlertDialog, AlertDialogAction, AlertDialogCancel, AlertDialogContent, AlertDialogDescription, AlertDialogFooter, AlertDialogHeader, AlertDialogTitle, AlertDialogTrigger } from "@/components/ui/alert-dialog";
import { Button } from "@/components/ui/button";
import { type Expense, useDeleteExpense } from "@/hooks/use-expenses";

export function DeleteExpense({ expense }: { expense: Expense }) {
  const remove = useDeleteExpense();
  return (
    <AlertDialog>
      <AlertDialogTrigger asChild><Button variant="ghost" size="icon" aria-label="Delete"><Trash2 /></Button></AlertDialogTrigger>
      <AlertDialogContent>
        <AlertDialogHeader>
          <AlertDialogTitle>Delete {expense.title}?</AlertDialogTitle>
          <AlertDialogDescription>This can't be undone.</AlertDialogDescription>
        </AlertDialogHeader>
        <AlertDialogFooter>
          <AlertDialogCancel>Keep it</AlertDialogCancel>
          <AlertDialogAction onClick={() => remove.mutate(expense.id)}>Yes, delete</AlertDialogAction>
        </AlertDialogFooter>
      </AlertDialogContent>
    </AlertDialog>
  );
}
`,
  "src/pages/Expenses.tsx": `import { useState } from "react";
import { DeleteExpense } from "@/components/DeleteExpense";
import { ExpenseDialog } from "@/components/ExpenseDialog";
import { Badge } from "@/components/ui/badge";
import { Skeleton } from "@/components/ui/skeleton";
import { Table, TableBody, TableCell, TableHead, TableHeader, TableRow } from "@/components/ui/table";
import { ToggleGroup, ToggleGroupItem } from "@/components/ui/toggle-group";
import { CATEGORIES, useExpenses } from "@/hooks/use-expenses";

export default function Expenses() {
  const { data = [], isPending } = useExpenses();
  const [category, setCategory] = useState("");
  const shown = data.filter((expense) => !category || expense.category === category);
  return (
    <div className="space-y-4">
      <div className="flex flex-wrap items-center justify-between gap-2">
        <h1 className="text-2xl font-semibold">Expenses</h1>
        <ExpenseDialog />
      </div>
      <ToggleGroup type="single" variant="outline" value={category} onValueChange={setCategory}>
        {CATEGORIES.map((name) => <ToggleGroupItem key={name} value={name}>{name}</ToggleGroupItem>)}
      </ToggleGroup>
      {isPending ? <Skeleton className="h-24" /> : shown.length === 0 ? <p className="text-muted-foreground">No expenses yet.</p> : (
        <Table>
          <TableHeader>
            <TableRow><TableHead>Title</TableHead><TableHead>Category</TableHead><TableHead className="text-right">Amount</TableHead><TableHead><span className="sr-only">Actions</span></TableHead></TableRow>
          </TableHeader>
          <TableBody>
            {shown.map((expense) => (
              <TableRow key={expense.id}>
                <TableCell className="font-medium">{expense.title}</TableCell>
                <TableCell><Badge variant="secondary">{expense.category}</Badge></TableCell>
                <TableCell className="text-right">{expense.amount.toFixed(2)}</TableCell>
                <TableCell><DeleteExpense expense={expense} /></TableCell>
              </TableRow>
            ))}
          </TableBody>
        </Table>
      )}
    </div>
  );
}
`,
  "src/pages/Reports.tsx": `import { Bar, BarChart, CartesianGrid, XAxis } from "recharts";
import { Accordion, AccordionContent, AccordionItem, AccordionTrigger } from "@/components/ui/accordion";
import { type ChartConfig, ChartContainer, ChartLegend, ChartLegendContent, ChartTooltip, ChartTooltipContent } from "@/components/ui/chart";
import { CATEGORIES, useExpenses } from "@/hooks/use-expenses";

const config = { total: { label: "Spent", color: "var(--chart-1)" } } satisfies ChartConfig;

export default function Reports() {
  const { data = [] } = useExpenses();
  const totals = CATEGORIES.map((name) => ({
    name,
    total: data.filter(({ category }) => category === name).reduce((sum, { amount }) => sum + amount, 0),
  }));
  return (
    <div className="max-w-2xl space-y-4">
      <h1 className="text-2xl font-semibold">Reports</h1>
      <ChartContainer config={config} className="h-64 w-full">
        <BarChart accessibilityLayer data={totals}>
          <CartesianGrid vertical={false} />
          <XAxis dataKey="name" tickLine={false} axisLine={false} />
          <ChartTooltip cursor={false} content={<ChartTooltipContent indicator="dot" formatter={(value) => \`£\${value}\`} />} />
          <ChartLegend content={<ChartLegendContent />} />
          <Bar dataKey="total" fill="var(--color-total)" radius={4} isAnimationActive={false} />
        </BarChart>
      </ChartContainer>
      <Accordion type="single" collapsible>
        <AccordionItem value="how">
          <AccordionTrigger>How is this counted?</AccordionTrigger>
          <AccordionContent>Each expense counts once, also if it repeats.</AccordionContent>
        </AccordionItem>
      </Accordion>
    </div>
  );
}
`,
  "src/components/Layout.tsx": `import { Outlet } from "react-router";
import { AppSidebar } from "@/components/AppSidebar";
import { Separator } from "@/components/ui/separator";
import { SidebarInset, SidebarProvider, SidebarTrigger } from "@/components/ui/sidebar";

export function Layout({ email }: { email: string }) {
  return (
    <SidebarProvider>
      <AppSidebar email={email} />
      <SidebarInset>
        <header className="flex h-14 items-center gap-2 border-b px-4">
          <SidebarTrigger className="-ml-1" />
          <Separator orientation="vertical" className="h-4" />
          <span className="text-sm text-muted-foreground">Your money</span>
        </header>
        <div className="p-4"><Outlet /></div>
      </SidebarInset>
    </SidebarProvider>
  );
}
`,
  "src/App.tsx": `import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { Route, Routes } from "react-router";
import { Layout } from "@/components/Layout";
import { Toaster } from "@/components/ui/sonner";
import { TooltipProvider } from "@/components/ui/tooltip";
import { useSession } from "@/hooks/use-session";
import Expenses from "@/pages/Expenses";
import Reports from "@/pages/Reports";
import SignIn from "@/pages/SignIn";

const client = new QueryClient();

export default function App() {
  const session = useSession();
  if (session === undefined) return <p className="p-4">Loading…</p>;
  return (
    <QueryClientProvider client={client}>
      <TooltipProvider>
        <title>Pocket</title>
        <Routes>
          <Route element={session ? <Layout email={session.user.email ?? ""} /> : <SignIn />}>
            <Route path="/" element={<Expenses />} />
            <Route path="/reports" element={<Reports />} />
          </Route>
        </Routes>
        <Toaster richColors />
      </TooltipProvider>
    </QueryClientProvider>
  );
}
`,
  "journeys/private.json": JSON.stringify({
    name: "Expenses are private",
    steps: [
      { as: "ann" },
      { goto: "/" },
      { click: "Add expense" },
      { fill: "Title", with: "Tea" },
      { fill: "Amount", with: "4.5" },
      { fill: "Category", with: "food" },
      { click: "Save" },
      { see: "Expense added" },
      { reload: true },
      { see: "4.50" },
      { as: "bob" },
      { see: "No expenses yet" },
    ],
  }),
};

export const expensesApp = { sql, files };
