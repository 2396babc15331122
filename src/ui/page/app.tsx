import { KeyRound, Lock, PackageOpen, SearchX, Unplug } from 'lucide-preact';
import { useEffect, useRef } from 'preact/hooks';
import { Link, Route, Switch, useLocation } from 'wouter-preact';
import { Header } from './components/header.tsx';
import { Empty, Loading, Notice } from './components/states.tsx';
import { needsAttention, sentence } from './format.ts';
import { GpusPage } from './gpus/page.tsx';
import { ListPage } from './list/page.tsx';
import { type Live, LiveContext, useConnection } from './live.ts';
import { WorkloadPage } from './workload/page.tsx';

function Notices({ connection, cluster }: Live) {
  if (!cluster || connection === 'refused') return null;
  if (connection === 'lost')
    return (
      <Notice tone="bad" title="Disconnected from muster ui.">
        This is what it last said. If you stopped it, start it again and open its new link.
      </Notice>
    );
  if (cluster.failure)
    return (
      <Notice tone="bad" title="The cluster cannot be followed, so this may be out of date.">
        {sentence(cluster.failure)}. Trying again.
      </Notice>
    );
  if (!cluster.isOperatorDown) return null;
  return (
    <Notice tone="warn" title="No operator is running.">
      States may be out of date, and actions take effect only once it is back.
    </Notice>
  );
}

function Content({ connection, cluster }: Live) {
  if (connection === 'refused')
    return (
      <Empty icon={KeyRound} title="Open the link that muster ui printed">
        It holds a token that keeps other sites and other users of this machine out. Each start makes a new
        one. This tab then continues by itself.
      </Empty>
    );
  if (!cluster && connection === 'lost')
    return (
      <Empty icon={Unplug} title="muster ui does not answer">
        Start it again, and open its new link.
      </Empty>
    );
  if (!cluster || cluster.access === 'loading') return <Loading>Reading the cluster</Loading>;
  if (cluster.access === 'notInstalled')
    return (
      <Empty icon={PackageOpen} title="This cluster has none of Muster's CRDs">
        Install them with <code>muster crds | kubectl apply --server-side -f -</code>
      </Empty>
    );
  if (cluster.access === 'forbidden')
    return (
      <Empty
        icon={Lock}
        title={`You may not list workloads${cluster.namespace ? ` in namespace ${cluster.namespace}` : ''}`}
      >
        The page has the rights of your kubeconfig. Ask for get, list and watch on the workloads and their
        pods, or choose another namespace with <code>muster ui -n NAME</code>
      </Empty>
    );
  return (
    <Switch>
      <Route path="/" component={ListPage} />
      <Route path="/gpus" component={GpusPage} />
      <Route path="/workloads/:namespace/:kind/:name">
        {(about) => <WorkloadPage key={Object.values(about).join('/')} {...about} />}
      </Route>
      <Route>
        <Empty icon={SearchX} title="There is no such page">
          <Link href="/">See all workloads</Link>
        </Empty>
      </Route>
    </Switch>
  );
}

export function App() {
  const live = useConnection();
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const troubled = [...live.items.values()].filter(needsAttention).length;

  useEffect(() => {
    const subject = path === '/' ? 'Workloads' : path === '/gpus' ? 'GPUs' : path.split('/').at(-1);
    document.title = `${troubled > 0 ? `(${troubled}) ` : ''}${subject} · Muster`;
  }, [path, troubled]);
  useEffect(() => {
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);

  return (
    <LiveContext.Provider value={live}>
      <Header />
      <main ref={main} tabIndex={-1}>
        <Notices {...live} />
        <Content {...live} />
      </main>
    </LiveContext.Provider>
  );
}
