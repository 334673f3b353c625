import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * Listens for as long as the component is on the page.
 * @type {(target: EventTarget, type: string, listener: () => void) => void}
 */
export function useEvent(target, type, listener) {
  const newest = useRef(listener);
  newest.current = listener;
  useLayoutEffect(() => {
    const heard = () => newest.current();
    target.addEventListener(type, heard);
    return () => target.removeEventListener(type, heard);
  }, [target, type]);
}
