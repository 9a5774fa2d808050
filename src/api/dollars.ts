/** Small sums keep a third digit, since a short run costs less than a cent. */
export function inDollars(amount: number): string {
  const maximumFractionDigits = amount < 1 ? 3 : 2;
  return amount.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits });
}
