import { useState } from "preact/hooks";
import { PROPERTY_LEAD } from "../../../../core/analytics/terms.ts";
import { Field } from "../parts/field.tsx";
import { FormDialog } from "../parts/form-dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import type { Route } from "../state/route.ts";
import { useFields } from "../state/use-fields.ts";
import { TERM_LABELS, termLabel, valueLabel } from "./labels.ts";
import { filtersOf, hrefWithout, widenedHref } from "./view.ts";

/** A chip for each filter, and a way to add one that no row offers. */
export function FilterBar({ route }: { route: Route }) {
  const [isAdding, setAdding] = useState(false);
  const filters = filtersOf(route);
  return (
    <div class="chips">
      {filters.length > 0 && (
        <ul aria-label="Filters">
          {filters.map(([term, value]) => (
            <li key={`${term}=${value}`} class="chip">
              <span>
                <span class="muted">{termLabel(term)}</span> <bdi>{valueLabel(term, value)}</bdi>
              </span>
              <a
                href={hrefWithout(route, [[term, value]])}
                aria-label={`Remove the filter ${termLabel(term)} ${valueLabel(term, value)}`}
              >
                <Icon name="close" />
              </a>
            </li>
          ))}
        </ul>
      )}
      <button type="button" onClick={() => setAdding(true)}>
        <Icon name="add" /> Filter
      </button>
      {filters.length > 1 && <a href={hrefWithout(route, filters)}>Clear all</a>}
      {isAdding && <FilterDialog route={route} onClose={() => setAdding(false)} />}
    </div>
  );
}

function FilterDialog({ route, onClose }: { route: Route; onClose(): void }) {
  const { values, edit, text } = useFields({ term: "tag", property: "", value: "" });
  const isProperty = values.term === PROPERTY_LEAD;
  async function add(): Promise<void> {
    onClose();
    location.hash = widenedHref(route, [values.term + (isProperty ? values.property.trim() : ""), values.value.trim()]);
  }
  return (
    <FormDialog
      title="Add a filter"
      button={{ label: "Add", busyLabel: "Add", look: "primary" }}
      onSubmit={add}
      onClose={onClose}
    >
      <Field label="Filter by">
        {(names) => (
          <select {...names} value={values.term} onChange={(event) => edit({ term: event.currentTarget.value })}>
            {Object.entries({ ...TERM_LABELS, [PROPERTY_LEAD]: "Another property" }).map(([term, label]) => (
              <option key={term} value={term}>
                {label}
              </option>
            ))}
          </select>
        )}
      </Field>
      {isProperty && (
        <Field label="Property">
          {(names) => <input {...names} {...text("property")} required autocapitalize="none" />}
        </Field>
      )}
      <Field
        label="Value"
        hint="A country is two letters, like DE. Leave it empty for unknown. A second value means either."
      >
        {(names) => <input {...names} {...text("value")} autocapitalize="none" />}
      </Field>
    </FormDialog>
  );
}
