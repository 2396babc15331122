import { render } from 'preact';
import { App } from './app.tsx';
import { keepToken } from './requests.ts';

keepToken();
// A new link that is pasted into an open tab changes only the fragment.
addEventListener('hashchange', keepToken);
render(<App />, document.body);
