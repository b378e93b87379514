import type { ComponentType, JSX } from "preact";

type Element = JSX.Element;

export type Child = Element | string | number | boolean | null | undefined | Child[];

type TagOf<Selector> = Selector extends `${infer Tag}.${string}` ? Tag : Selector;
type Attributes<Tag> = Tag extends keyof JSX.IntrinsicElements
  ? JSX.IntrinsicElements[Tag] & { [data: `data-${string}`]: string | boolean | undefined }
  : never;
type Selector = keyof JSX.IntrinsicElements | `${string}.${string}`;

export interface H {
  <S extends Selector>(selector: S, given: Attributes<TagOf<S>>, ...children: Child[]): Element;
  (selector: Selector, ...children: Child[]): Element;
  <P>(
    component: ComponentType<P>,
    props: NoInfer<Omit<P, "children">> & { key?: unknown },
    ...children: Child[]
  ): Element;
}
