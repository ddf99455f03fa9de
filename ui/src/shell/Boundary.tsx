import { TriangleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { messageOf } from '../api/http';
import { Button } from '../kit/Button';
import { Empty } from '../kit/states';

/** Keeps a fault in one page, or a file that an upgrade has replaced, from blanking the window. */
export class Boundary extends Component<{ children: ReactNode }, { fault?: string }> {
  state: { fault?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { fault: messageOf(error) };
  }

  render() {
    if (this.state.fault === undefined) return this.props.children;
    return (
      <Empty alone icon={TriangleAlert} title="This page cannot be shown">
        <p>If Tiphys has just been upgraded, reloading helps. The cause: {this.state.fault}</p>
        <Button onClick={() => location.reload()}>Reload</Button>
      </Empty>
    );
  }
}
