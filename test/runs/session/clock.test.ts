// @tags quick
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Clock } from "../../../src/runs/session/clock.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test("the clock stands still until the last of several waits has ended, well or badly", async () => {
  const expire = vi.fn();
  const clock = new Clock(10_000, expire);
  const [check, question] = [Promise.withResolvers(), Promise.withResolvers()];
  clock.start();
  vi.advanceTimersByTime(4000);
  const checking = clock.pausedDuring(() => check.promise);
  const asking = clock.pausedDuring(() => question.promise);
  question.resolve();
  await asking;
  vi.advanceTimersByTime(150_000);
  check.reject(new Error("A fault"));
  await expect(checking).rejects.toThrow("A fault");

  vi.advanceTimersByTime(5999);
  expect(expire).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(expire).toHaveBeenCalledOnce();
});

test("a wait that outlasts the run doesn't start its clock again", async () => {
  const clock = new Clock(1000, vi.fn());
  clock.start();
  await clock.pausedDuring(async () => clock.stop());
  expect(vi.getTimerCount()).toBe(0);
});
