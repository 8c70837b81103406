"""VirtualTaobao, where an action is a vector and not an item. It shares the tracker, PPO and the tables."""
