import { styled } from "@/lib/styled";
import { FIELD } from "./looks";

export const Input = styled("input", FIELD);
