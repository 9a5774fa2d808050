// A cart that lives in memory is empty on every page that is loaded afresh.
import { expect, test } from "vitest";
import { appWith, check, previewsForFile } from "../../preview/apps.ts";

const previews = previewsForFile();

const shop = (checkout: string, order: string) =>
  appWith({
    "src/App.tsx": `import { useState } from "react";
import { Link, Route, Routes } from "react-router";
import { toast, Toaster } from "sonner";
import { Home } from "@/components/Home";
export default function App() {
  const [cart, setCart] = useState<any[]>([]);
  function order(event: any) {
    event.preventDefault();
    if (cart.length === 0) return toast.error("Your cart is empty");
    toast.success("Ordered for " + ${order});
    setCart([]);
  }
  const form = <form onSubmit={order}><input aria-label="Street" required /><button>Order</button></form>;
  return <><Toaster /><nav><Link to="/cart">Cart {cart.length || ""}</Link></nav><Routes>
    <Route path="/" element={<main><Home /><button onClick={() => setCart([...cart, { price: 3 }])}>Add</button></main>} />
    <Route path="/cart" element={<main><h1>Cart</h1>{cart.length > 0 && <Link to="/checkout">Pay</Link>}</main>} />
    <Route path="/checkout" element={<main><h1>Checkout</h1>{${checkout}}</main>} />
  </Routes></>;
}`,
  });

test.each([
  ["is shown only with a full cart", "cart.length > 0 && form"],
  ["turns an empty cart down", "form"],
])("a fault is found behind a checkout that %s", async (_, checkout) => {
  const { use } = await check(previews, shop(checkout, "cart[0].product.price"));
  expect(use.faults.map(({ message }) => message)).toEqual([expect.stringContaining("reading 'price'")]);
  const clicks = use.faults[0].steps.flatMap(({ click }) => click ?? []);
  expect(clicks).toEqual(["Add", "Cart 1", "Pay", "Order"]);
});

test("an edit of a sound checkout is verified, and one that breaks it refused", async () => {
  const [head, sound, broken] = ["price", "price * 2", "cost.total"].map((sum) =>
    shop("form", `cart[0].${sum}`),
  );
  const { map } = await check(previews, head);
  const edited = (app) => check(previews, app, { base: head.tree, earlier: structuredClone(map) });
  expect(await edited(sound)).toMatchObject({ verified: true });
  expect(await edited(broken)).toMatchObject({ passed: false });
});
