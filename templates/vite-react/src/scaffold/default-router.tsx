import { Component, type ReactNode } from "react";
import { BrowserRouter } from "react-router";

export function isNestedRouterError(error: unknown): boolean {
  return error instanceof Error && error.message.includes("<Router> inside another <Router>");
}

type State = { caught?: { error: unknown } };

/** Gives the app a router, and steps aside when the app turns out to bring its own. */
export class DefaultRouter extends Component<{ children: ReactNode }, State> {
  state: State = {};

  static getDerivedStateFromError(error: unknown): State {
    return { caught: { error } };
  }

  render() {
    const { caught } = this.state;
    if (!caught) {
      return <BrowserRouter>{this.props.children}</BrowserRouter>;
    }
    if (isNestedRouterError(caught.error)) {
      return this.props.children;
    }
    throw caught.error;
  }
}
