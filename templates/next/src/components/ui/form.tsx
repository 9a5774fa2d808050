"use client";

import { Slot } from "@radix-ui/react-slot";
import { type ComponentProps, createContext, use, useId } from "react";
import {
  Controller,
  type ControllerProps,
  type FieldPath,
  type FieldValues,
  FormProvider,
  useFormContext,
  useFormState,
} from "react-hook-form";
import { cn } from "@/lib/cn";
import { Label } from "./label";
import { QUIET } from "./looks";

const FieldName = createContext("");
const ItemId = createContext("");

export const Form = FormProvider;

export function FormField<Values extends FieldValues, Name extends FieldPath<Values>, Output = Values>(
  props: ControllerProps<Values, Name, Output>,
) {
  return (
    <FieldName value={props.name}>
      <Controller {...props} />
    </FieldName>
  );
}

export function useFormField() {
  const name = use(FieldName);
  const state = useFormContext().getFieldState(name, useFormState({ name }));
  return { id: use(ItemId), name, ...state };
}

export function FormItem({ className, ...props }: ComponentProps<"div">) {
  return (
    <ItemId value={useId()}>
      <div className={cn("grid content-start gap-2", className)} {...props} />
    </ItemId>
  );
}

export function FormLabel(props: ComponentProps<typeof Label>) {
  return <Label htmlFor={use(ItemId)} {...props} />;
}

export function FormControl(props: ComponentProps<typeof Slot>) {
  const { id, invalid } = useFormField();
  return (
    <Slot
      id={id}
      aria-invalid={invalid}
      aria-describedby={`${id}-${invalid ? "message" : "hint"}`}
      {...props}
    />
  );
}

export function FormDescription({ className, ...props }: ComponentProps<"p">) {
  return <p id={`${use(ItemId)}-hint`} className={cn(QUIET, className)} {...props} />;
}

export function FormMessage({ className, children, ...props }: ComponentProps<"p">) {
  const { id, error } = useFormField();
  const message = error?.message ?? children;
  return message ? (
    <p id={`${id}-message`} role="alert" className={cn("text-sm text-destructive", className)} {...props}>
      {message}
    </p>
  ) : null;
}
